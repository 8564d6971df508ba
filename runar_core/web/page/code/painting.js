// Painting the city, seen from above one corner. A camera is `{x, y, scale}`: where the ground's origin is on screen.

const SLANT = 0.5;
const STOREY = 0.22;
export const BANDS = [1, 4, 8, 15, 25];
export const DASHES = { scope: [], import: [9, 4], receiver: [4, 4], type: [1, 4] };

const PALETTES = {
  light: {
    ground: ["#e9e7e0", "#dfddd4", "#d6d3c9", "#cdcabf"],
    plot: "#f4f3ee",
    ink: "#23282b",
    halo: "#f7f6f2e6",
    bands: [
      [190, 22, 72],
      [178, 34, 56],
      [44, 72, 60],
      [22, 76, 57],
      [354, 62, 53],
    ],
    test: [220, 6, 78],
    chosen: [262, 70, 62],
    callers: "#1668c9",
    callees: "#a626a4",
  },
  dark: {
    ground: ["#1b1f22", "#22272b", "#292f34", "#30373d"],
    plot: "#39424a",
    ink: "#e8eaeb",
    halo: "#131618e6",
    bands: [
      [196, 20, 50],
      [174, 38, 52],
      [44, 68, 58],
      [22, 76, 58],
      [354, 70, 60],
    ],
    test: [220, 6, 40],
    chosen: [262, 90, 76],
    callers: "#62b0ff",
    callees: "#f08bea",
  },
};

export const palette = () => PALETTES[document.documentElement.dataset.theme];
export const shade = ([hue, saturation, light], by = 0) => `hsl(${hue} ${saturation}% ${light + by}%)`;
const heightOf = (building) => building.complexity * STOREY;
export const roofOf = (building) => [building.x, building.y, heightOf(building)];
export const toScreen = (camera, x, y, z = 0) => [
  camera.x + (x - y) * camera.scale,
  camera.y + ((x + y) * SLANT - z) * camera.scale,
];

const faces = (colour) => [shade(colour, 9), shade(colour, -5), shade(colour, -16)];
const bandOf = (building) => BANDS.findLastIndex((least) => building.complexity >= least);

function polygon(context, fill, ...points) {
  context.fillStyle = fill;
  context.beginPath();
  for (let at = 0; at < points.length; at += 2) context.lineTo(points[at], points[at + 1]);
  context.fill();
}

function paintBuilding(context, camera, building, [top, left, right]) {
  const [x, foot] = toScreen(camera, building.x, building.y);
  const wide = 2 * building.half * camera.scale;
  const [deep, roof] = [wide * SLANT, foot - heightOf(building) * camera.scale];
  if (wide < 3) {
    // So small a box looks the same as a bar, which is many times quicker to paint.
    context.fillStyle = left;
    return context.fillRect(x - wide * 0.7, roof - deep / 2, wide * 1.4, foot - roof + deep);
  }
  polygon(context, left, x - wide, roof, x + wide, roof, x, foot + deep, x - wide, foot);
  polygon(context, right, x, roof, x + wide, roof, x + wide, foot, x, foot + deep);
  polygon(context, top, x - wide, roof, x, roof - deep, x + wide, roof, x, roof + deep);
}

function paintGround(context, camera, [x, y, width, depth], fill) {
  const corners = [
    [x, y],
    [x + width, y],
    [x + width, y + depth],
    [x, y + depth],
  ];
  polygon(context, fill, ...corners.flatMap((corner) => toScreen(camera, ...corner)));
}

function label(context, text, x, y, font) {
  Object.assign(context, {
    font: `${font} Inter, system-ui, sans-serif`,
    textAlign: "center",
    lineJoin: "round",
    lineWidth: 4,
  });
  Object.assign(context, { strokeStyle: palette().halo, fillStyle: palette().ink }).setLineDash([]);
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/** Larger blocks are named first, and a name that would touch another is left out. */
function paintNames(context, camera, city, [width, height]) {
  const taken = [];
  const size = ({ area }) => Math.sqrt(area[2] * area[3]) * camera.scale;
  const named = [...city.blocks, ...city.plots.values()].filter((one) => one.name && size(one) > (one.path ? 75 : 48));
  for (const one of named.sort((a, b) => Boolean(a.path) - Boolean(b.path) || size(b) - size(a))) {
    const [x, y] = toScreen(camera, one.area[0] + one.area[2], one.area[1] + one.area[3]);
    const half = one.name.length * 3.6 + 6;
    if (x < -half || x > width + half || y < 0 || y > height) continue;
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 18)) continue;
    taken.push({ x, y, half });
    const weight = one.path ? "400 11px" : one.level < 2 ? "600 14px" : "500 12px";
    label(context, one.name + (one.path ? "" : "/"), x, y + 4, weight);
  }
}

export function paintCity(context, camera, city, [width, height]) {
  const colours = palette();
  const [bands, test] = [colours.bands.map(faces), faces(colours.test)];
  for (const { area, level } of city.blocks) paintGround(context, camera, area, colours.ground[Math.min(level, 3)]);
  for (const { area } of city.plots.values()) paintGround(context, camera, area, colours.plot);
  for (const building of city.buildings) {
    const [x, y] = toScreen(camera, building.x, building.y);
    const reach = camera.scale;
    if (x < -reach || x > width + reach || y < -reach || y - heightOf(building) * reach > height + reach) continue;
    paintBuilding(context, camera, building, building.isTest ? test : bands[bandOf(building)]);
  }
  paintNames(context, camera, city, [width, height]);
}

/** `arcs` are `{end, direction, tier}`, where an end is a building or a bare point on the ground. */
export function paintChoice(context, camera, chosen, arcs) {
  const roof = (one) => toScreen(camera, ...roofOf(one));
  const [x, y] = roof(chosen);
  paintBuilding(context, camera, chosen, faces(palette().chosen));
  for (const { end, direction, tier } of arcs) {
    const [endX, endY] = roof(end);
    const rise = 24 + Math.hypot(endX - x, endY - y) * 0.3;
    Object.assign(context, {
      strokeStyle: palette()[direction],
      fillStyle: palette()[direction],
      lineWidth: 1.6,
      lineCap: "round",
    });
    context.setLineDash(DASHES[tier]);
    context.beginPath();
    context.moveTo(x, y);
    context.quadraticCurveTo((x + endX) / 2, Math.min(y, endY) - rise, endX, endY);
    context.stroke();
    context.beginPath();
    context.arc(endX, endY, 2.6, 0, 2 * Math.PI);
    context.fill();
  }
  label(context, chosen.name, x, y - 12, "650 13px");
}

/** The nearest building under a point. */
export function buildingAt(camera, city, pointX, pointY) {
  return city.buildings.findLast((building) => {
    const [x, foot] = toScreen(camera, building.x, building.y);
    const slack = (Math.max(2, 2 * building.half * camera.scale) - Math.abs(pointX - x)) * SLANT;
    return slack > 0 && pointY < foot + slack && pointY > foot - heightOf(building) * camera.scale - slack;
  });
}
