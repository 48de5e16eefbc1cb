// Many points on a canvas, to move, turn and zoom. Plotly's fast scatter needs eval, and shows no
// pictures.

import { colour, onTheme } from "./charts.js";
import { debounced } from "./dom.js";

const PICTURE = 40;
const MOST_PICTURES = 400;
const MOST_KEPT = 4000;
const MOST_ROUND = 5000;
const REACH = 20;
const KEYS = { ArrowLeft: [-30, 0], ArrowRight: [30, 0], ArrowUp: [0, -30], ArrowDown: [0, 30] };

export class Cloud {
  /** `hovered` and `picked` are told of a point, or of undefined. */
  constructor(canvas, { hovered, picked }) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
    this.fetchPictures = debounced(120, () => this.wanted.forEach((point) => this.load(point)));
    this.show({ points: new Float32Array(), pictured: [] });
    this.listen(hovered, picked);
    new ResizeObserver(() => this.redraw()).observe(canvas);
    onTheme(() => this.redraw());
  }

  /** `points` is `[count, 3]`, and `pictureOf` gives the address of one that is `pictured`. */
  show({ points, pictured, pictureOf }) {
    const count = points.length / 3;
    Object.assign(this, {
      points,
      pictured,
      pictureOf,
      count,
      pictures: new Map(),
      marked: [],
      chosen: undefined,
    });
    this.screen = new Float32Array(2 * count);
    // A few far points would leave the rest a speck.
    const reach = (axis) => {
      const sizes = Float32Array.from({ length: count }, (_, point) =>
        Math.abs(points[3 * point + axis]),
      );
      return sizes.sort()[Math.floor(0.998 * count)] || 1e-9;
    };
    this.reaches = [reach(0), reach(1)];
    Object.assign(this, { zoom: 1, shift: [0, 0], turn: [0.6, 0.35] });
    this.redraw();
  }

  /** Set `solid` for three axes, `dots` for no pictures, the `marked` points or the `chosen` one. */
  set(changes) {
    if ("solid" in changes && changes.solid !== this.solid)
      Object.assign(this, { zoom: 1, shift: [0, 0] });
    Object.assign(this, changes);
    this.redraw();
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      this.paint();
    });
  }

  listen(hovered, picked) {
    const canvas = this.canvas;
    let travelled = 0;
    canvas.onpointerdown = (event) => {
      travelled = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!event.buttons) return hovered(this.nearest(event));
      travelled += Math.hypot(event.movementX, event.movementY);
      this.move(event.movementX, event.movementY, event.shiftKey);
    };
    canvas.onpointerleave = () => hovered(undefined);
    canvas.onclick = (event) => travelled < 4 && picked(this.nearest(event));
    canvas.onwheel = (event) => {
      event.preventDefault();
      const from = [
        event.offsetX - canvas.clientWidth / 2,
        event.offsetY - canvas.clientHeight / 2,
      ];
      this.magnify(Math.exp(-event.deltaY / 500), from);
    };
    canvas.onkeydown = (event) => {
      if (event.key in KEYS) this.move(...KEYS[event.key], event.shiftKey);
      else if (["+", "=", "-"].includes(event.key))
        this.magnify(event.key === "-" ? 0.8 : 1.25, [0, 0]);
      else return;
      event.preventDefault();
    };
  }

  move(x, y, shifts) {
    if (this.solid && !shifts) this.turn = [this.turn[0] + x / 150, this.turn[1] + y / 150];
    else this.shift = [this.shift[0] + x, this.shift[1] + y];
    this.redraw();
  }

  magnify(factor, from) {
    this.zoom *= factor;
    this.shift = this.shift.map((shift, axis) => from[axis] + (shift - from[axis]) * factor);
    this.redraw();
  }

  nearest({ offsetX, offsetY }) {
    // A picture hides the dots beneath it.
    const within = (points) => {
      let [best, found] = [REACH ** 2];
      for (const point of points) {
        const distance =
          (this.screen[2 * point] - offsetX) ** 2 + (this.screen[2 * point + 1] - offsetY) ** 2;
        if (distance < best) [best, found] = [distance, point];
      }
      return found;
    };
    return within(this.wanted) ?? within(this.pictured.keys());
  }

  project(width, height) {
    const { points, screen } = this;
    const [yaw, pitch] = this.solid ? this.turn : [0, 0];
    const [cosY, sinY, cosP, sinP] = [
      Math.cos(yaw),
      Math.sin(yaw),
      Math.cos(pitch),
      Math.sin(pitch),
    ];
    const [across, down] = this.solid ? [this.reaches[0], this.reaches[0]] : this.reaches;
    const scale = 0.45 * this.zoom * Math.min(width / across, height / down);
    const [left, top] = [width / 2 + this.shift[0], height / 2 + this.shift[1]];
    for (let point = 0; point < this.count; point++) {
      const x = points[3 * point];
      const z = points[3 * point + 2];
      screen[2 * point] = left + scale * (x * cosY + z * sinY);
      screen[2 * point + 1] =
        top - scale * (points[3 * point + 1] * cosP - (z * cosY - x * sinY) * sinP);
    }
  }

  paint() {
    const { canvas, context } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    if (!width || !height) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    context.scale(devicePixelRatio, devicePixelRatio);
    this.project(width, height);
    const picks = this.chosen === undefined ? this.marked : [this.chosen, ...this.marked];
    context.globalAlpha = picks.length ? 0.25 : 0.7;
    this.paintDots(this.count, (place) => place, "run-0");
    context.globalAlpha = 1;
    this.paintDots(picks.length, (place) => picks[place], "run-1", 3.5);
    this.wanted = this.dots
      ? []
      : this.spread(picks.length ? picks : this.pictured.keys(), width, height);
    for (const point of this.wanted.toReversed()) this.paintPicture(point);
    if (this.chosen !== undefined) {
      const side = this.wanted.includes(this.chosen) ? PICTURE + 4 : 14;
      Object.assign(context, { strokeStyle: colour("run-1"), lineWidth: 2 });
      context.strokeRect(
        this.screen[2 * this.chosen] - side / 2,
        this.screen[2 * this.chosen + 1] - side / 2,
        side,
        side,
      );
    }
    this.fetchPictures();
    if (this.count) canvas.dataset.drawn = performance.now();
  }

  paintDots(count, pointAt, name, radius = 2.5) {
    const { context, screen } = this;
    context.fillStyle = colour(name);
    if (count > MOST_ROUND) return this.paintPixels(count, pointAt, colour(name));
    for (let place = 0; place < count; place++) {
      context.beginPath();
      context.arc(
        screen[2 * pointAt(place)],
        screen[2 * pointAt(place) + 1],
        radius,
        0,
        2 * Math.PI,
      );
      context.fill();
    }
  }

  /** A call for each of so many would take several frames. Where points crowd, pixels darken. */
  paintPixels(count, pointAt, hex) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const image = new ImageData(width, height);
    const [red, green, blue] = hex.match(/\w\w/g).map((digits) => parseInt(digits, 16));
    new Uint32Array(image.data.buffer).fill(red | (green << 8) | (blue << 16));
    const ink = Math.min(255, 60 * Math.sqrt(this.zoom) + 1e6 / count);
    for (let place = 0; place < count; place++) {
      const x = this.screen[2 * pointAt(place)];
      const y = this.screen[2 * pointAt(place) + 1];
      if (x < 0 || y < 0 || x >= width - 1 || y >= height - 1) continue;
      const alpha = 4 * ((y | 0) * width + (x | 0)) + 3;
      image.data[alpha] += ink;
      image.data[alpha + 4] += ink;
      image.data[alpha + 4 * width] += ink;
      image.data[alpha + 4 * width + 4] += ink;
    }
    const layer = new OffscreenCanvas(width, height);
    layer.getContext("2d").putImageData(image, 0, 0);
    this.context.drawImage(layer, 0, 0);
  }

  /** Choose the first points whose pictures would hardly overlap. */
  spread(points, width, height) {
    const cell = PICTURE / 2;
    const columns = Math.ceil(width / cell) + 2;
    const taken = new Uint8Array(columns * (Math.ceil(height / cell) + 2));
    const chosen = [];
    for (const point of points) {
      const x = this.screen[2 * point];
      const y = this.screen[2 * point + 1];
      if (!this.pictured[point] || x < 0 || y < 0 || x >= width || y >= height) continue;
      const middle = (((y / cell) | 0) + 1) * columns + ((x / cell) | 0) + 1;
      if (taken[middle]) continue;
      for (const row of [-columns, 0, columns]) taken.fill(1, middle + row - 1, middle + row + 2);
      if (chosen.push(point) === MOST_PICTURES) break;
    }
    return chosen;
  }

  paintPicture(point) {
    const picture = this.pictures.get(point);
    if (!picture?.naturalWidth) return;
    const scale = (PICTURE - 4) / Math.max(picture.width, picture.height);
    const [width, height] = [picture.width * scale, picture.height * scale];
    this.context.drawImage(
      picture,
      this.screen[2 * point] - width / 2,
      this.screen[2 * point + 1] - height / 2,
      width,
      height,
    );
  }

  load(point) {
    if (this.pictures.has(point)) return;
    if (this.pictures.size >= MOST_KEPT) this.pictures.delete(this.pictures.keys().next().value);
    const picture = Object.assign(new Image(), {
      src: this.pictureOf(point),
      onload: () => this.redraw(),
    });
    this.pictures.set(point, picture);
  }
}
