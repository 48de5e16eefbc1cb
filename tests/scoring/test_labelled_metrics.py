import numpy as np
import pytest
from sklearn import metrics

from eyecatch.scoring.labelled_metrics import measure_classes, measure_matches
from eyecatch.tracking.confusions import Confusion


def test_map_is_scikit_learns_mean_over_the_questions_that_have_an_answer():
    random = np.random.default_rng(0)
    questions, labels = random.integers(0, 60, 400), random.random(400) < 0.2
    scores = random.integers(1, 9, 400) / 10
    answered = [questions == each for each in np.unique(questions[labels])]
    measured = measure_matches(labels, scores, questions)
    assert measured.questions == len(answered) < 60
    precisions = [metrics.average_precision_score(labels[q], scores[q]) for q in answered]
    assert measured.map == pytest.approx(np.mean(precisions))
    assert measured.logloss == pytest.approx(metrics.log_loss(labels, scores))


@pytest.mark.parametrize(
    ("labels", "scores", "mrr"),
    [
        ([0, 1, 0, 1], [0.9, 0.2, 0.5, 0.1], 1 / 3),
        ([1, 0, 0], [0.5, 0.5, 0.5], 1 / 3),
        ([1, 1, 0], [0.5, 0.5, 0.1], 1),
        ([0, 0], [0.5, 0.1], None),
    ],
)
def test_mrr_is_of_the_first_answer_and_file_order_wins_no_tie(labels, scores, mrr):
    measured = measure_matches(np.array(labels) == 1, np.array(scores), np.zeros(len(labels), int))
    assert measured.mrr == pytest.approx(mrr)


def test_a_classifiers_measures_are_scikit_learns():
    random = np.random.default_rng(0)
    labels = random.choice(5, 300, p=[0.5, 0.2, 0.1, 0.1, 0.1])
    scores = random.dirichlet(np.ones(5), 300)
    guesses, measured = scores.argmax(1), measure_classes(labels, scores, 2)
    assert measured.accuracy == metrics.accuracy_score(labels, guesses)
    assert measured.top_k == metrics.top_k_accuracy_score(labels, scores, k=2)
    balanced = metrics.balanced_accuracy_score(labels, guesses)
    assert measured.balanced_accuracy == pytest.approx(balanced)
    assert measured.logloss == pytest.approx(metrics.log_loss(labels, scores))
    confusion = Confusion.of([*"abcde"], [*map(str, range(300))], labels, scores)
    assert confusion.matrix == metrics.confusion_matrix(labels, guesses).tolist()
    wrong = sorted(np.flatnonzero(guesses != labels), key=lambda row: -scores[row].max())
    assert [int(mistake.path) for mistake in confusion.mistakes] == wrong[:100]
