// Panning and zooming. While the camera moves, the last painting is only slid and scaled; at rest it is painted again.

import { h } from "../dom.js";
import { buildingAt, paintChoice, paintCity, roofOf, toScreen } from "./painting.js";

const REST_MS = 120;
const MAX_SCALE = 90;
const CARD_BELOW = matchMedia("(max-width: 700px)");
/** How far past each edge the city is painted, so that a pan does not uncover bare canvas at once. */
const MARGIN = 240;

export function viewport(city, { onChoose, onHover }, signal) {
  const [ground, overlay] = [h("canvas"), h("canvas")];
  const element = h(".viewport", { tabindex: 0 }, ground, overlay);
  const camera = { x: 0, y: 0, scale: 0 };
  const size = () => [element.clientWidth, element.clientHeight];
  let [painted, choice, resting, drag] = [];

  function cleared(canvas) {
    const [width, height] = size().map((length) => length + 2 * MARGIN);
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(canvas.style, {
      width: `${width}px`,
      height: `${height}px`,
      left: `-${MARGIN}px`,
      top: `-${MARGIN}px`,
      transform: "",
    });
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    return [context, { ...camera, x: camera.x + MARGIN, y: camera.y + MARGIN }, [width, height]];
  }

  function paint() {
    clearTimeout(resting);
    const [context, shifted, whole] = cleared(ground);
    paintCity(context, shifted, city, whole);
    const [above] = cleared(overlay);
    if (choice) paintChoice(above, shifted, ...choice);
    element.classList.toggle("focused", Boolean(choice));
    painted = { ...camera };
  }

  function move(x, y, scale = camera.scale) {
    Object.assign(camera, { x, y, scale });
    const ratio = scale / painted.scale;
    const shift = (axis) => camera[axis] + MARGIN - (painted[axis] + MARGIN) * ratio;
    for (const canvas of [ground, overlay])
      canvas.style.transform = `translate(${shift("x")}px, ${shift("y")}px) scale(${ratio})`;
    clearTimeout(resting);
    resting = setTimeout(paint, REST_MS);
  }

  /** Shows all of these points, each `[x, y, z]`, clear of a card that covers so much on the right. */
  function frame(points, most = 40, covered = 0) {
    const flat = points.map((point) => toScreen({ x: 0, y: 0, scale: 1 }, ...point));
    const span = (axis) =>
      flat.reduce(
        ([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])],
        [Infinity, -Infinity],
      );
    const [[left, right], [top, bottom]] = [span(0), span(1)];
    let [width, height] = size();
    if (covered && CARD_BELOW.matches) height *= 0.65;
    else width = Math.max(width - covered, width / 2);
    // Arcs rise above the buildings that they join.
    const share = covered ? 0.55 : 0.86;
    const scale = Math.min(most, (0.9 * width) / (right - left), (share * height) / (bottom - top));
    Object.assign(camera, { scale, x: (width - (left + right) * scale) / 2, y: (height - (top + bottom) * scale) / 2 });
    paint();
  }

  const corners = [
    [0, 0],
    [city.size, 0],
    [0, city.size],
    [city.size, city.size],
  ];
  const fit = () => frame([...corners, ...city.buildings.map(roofOf)]);
  const pan = (x, y) => move(camera.x + x, camera.y + y);

  function zoom(factor, [x, y] = size().map((length) => length / 2)) {
    const ratio = Math.min(MAX_SCALE, Math.max(80 / city.size, camera.scale * factor)) / camera.scale;
    move(x - (x - camera.x) * ratio, y - (y - camera.y) * ratio, camera.scale * ratio);
  }

  function pointOf(event) {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  const listeners = {
    wheel(event) {
      event.preventDefault();
      zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pointOf(event));
    },
    pointerdown(event) {
      if (event.button !== 0) return;
      element.setPointerCapture(event.pointerId);
      drag = { last: pointOf(event), distance: 0 };
    },
    pointermove(event) {
      const point = pointOf(event);
      if (!drag) return onHover(buildingAt(camera, city, ...point), point);
      const step = point.map((at, axis) => at - drag.last[axis]);
      drag = { last: point, distance: drag.distance + Math.hypot(...step) };
      onHover(null);
      pan(...step);
    },
    pointerup(event) {
      if (drag?.distance < 5) onChoose(buildingAt(camera, city, ...pointOf(event)));
      drag = null;
    },
    pointercancel: () => (drag = null),
    pointerleave: () => onHover(null),
  };
  for (const [name, listener] of Object.entries(listeners))
    element.addEventListener(name, listener, { passive: false });
  const watcher = new ResizeObserver(() => element.isConnected && (camera.scale ? paint() : fit()));
  watcher.observe(element);
  addEventListener("themechange", paint, { signal });
  signal.addEventListener("abort", () => {
    watcher.disconnect();
    clearTimeout(resting);
  });

  /** With `covered`, it also brings the building and its calls into view. */
  function show(building, arcs, covered) {
    choice = building && [building, arcs];
    if (covered) frame([building, ...arcs.map((arc) => arc.end)].map(roofOf), 22, covered);
    else paint();
  }
  return { element, fit, pan, zoom, show };
}
