import io

import numpy as np
import pytest
import soundfile
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import scale

from eyecatch.media import AUDIO, EncoderSettings, encode_media, find_media
from eyecatch.media.features import read_source
from eyecatch.media.modalities import UnreadableError
from eyecatch.media.sound import MAX_SECONDS, decode_sound


def tone(pitch, rate, seconds=1):
    return np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate) / 2


def wav(samples, rate):
    soundfile.write(file := io.BytesIO(), samples, rate, "FLOAT", format="WAV")
    return file.getvalue()


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 44_100, 96_000])
def test_stereo_at_any_rate_is_mixed_down_and_resampled(rate):
    stereo = np.stack([tone(440, rate), tone(1000, rate)], axis=1)
    expected = (tone(440, 16_000) + tone(1000, 16_000)) / 2
    found = decode_sound(wav(stereo, rate), 16_000)
    np.testing.assert_allclose(found[200:-200], expected[200:-200], atol=1e-3)


def test_a_pitch_above_the_new_rates_range_is_removed_and_not_folded_down():
    assert np.abs(decode_sound(wav(tone(12_000, 48_000), 48_000), 16_000)[200:-200]).max() < 1e-3


def test_a_long_clip_is_cut():
    clip = wav(tone(440, 2000, seconds=2 * MAX_SECONDS), 2000)
    assert len(decode_sound(clip, 16_000)) == MAX_SECONDS * 16_000


def test_log_mel_goes_by_the_sound_and_not_by_format_rate_or_loudness(features_of, tmp_path):
    clips = {
        "a.wav": (tone(440, 16_000), 16_000),
        "b.FLAC": (tone(440, 44_100) / 10, 44_100),
        "c.ogg": (tone(440, 48_000), 48_000),
        "d.mp3": (tone(440, 22_050), 22_050),
        "e.wav": (tone(660, 16_000), 16_000),
    }
    for name, clip in clips.items():
        soundfile.write(tmp_path / name, *clip)
    (tmp_path / "._a.wav").touch()
    features = features_of(AUDIO, list(find_media(AUDIO, tmp_path).values()))
    *same, higher = np.linalg.norm(features[1:] - features[0], axis=1)
    assert len(same) == 3
    assert 3 * max(same) < higher


def test_broken_clips_are_reported_but_silent_and_tiny_ones_are_encoded(store, tmp_path):
    broken = {
        "empty": b"",
        "not audio, or damaged": b"<html>",
        "no samples": wav(np.zeros(0), 8000),
        "samples that are not finite, or absurdly large": wav(np.full(9, np.nan), 8000),
    }
    paths = []
    for content in [*broken.values(), wav(np.zeros(8000), 8000), wav(np.ones(1), 44_100)]:
        paths.append(tmp_path / f"{len(paths)}.wav")
        paths[-1].write_bytes(content)
    with encode_media(AUDIO, paths, EncoderSettings(), store) as features:
        assert (features.unreadable, features.encoded) == (dict(enumerate(broken)), 2)


@pytest.mark.parametrize(
    ("encoder", "takes"),
    [("log-mel", 5), ("openai/whisper-tiny", 1), ("facebook/wav2vec2-base-960h", 1)],
)
def test_spoken_digits_are_told_apart_in_another_voice(encoder, takes, real_data, features_of):
    voices = [("jackson", "lucas", "nicolas"), ("theo",)]
    train, test = (
        [(d, voice, take) for voice in some for take in range(takes) for d in range(5)]
        for some in voices
    )
    paths = [real_data / "fsdd" / "{}_{}_{}.wav".format(*clip) for clip in train + test]
    features = scale(features_of(AUDIO, paths, encoder).astype(float))
    digits = [d for d, *_ in train + test]
    model = RidgeClassifier(100).fit(features[: len(train)], digits[: len(train)])
    assert model.score(features[len(train) :], digits[len(train) :]) >= 0.6


def test_a_clip_past_a_limit_is_refused_unread(tmp_path):
    with pytest.raises(UnreadableError, match="over 3 hours"):
        decode_sound(wav(np.zeros(11_000), 1), 16_000)
    with (path := tmp_path / "sparse.wav").open("wb") as file:
        file.truncate(2 << 30)
    with pytest.raises(UnreadableError, match="over 1 GiB"):
        read_source(path)
