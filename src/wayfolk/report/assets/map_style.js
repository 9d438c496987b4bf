// How the map looks: its layers from the bottom up, each with the data that it draws.

const LOSS = "#c8371e", GAIN = "#00875f", MORE = "#e07b00", FEWER = "#1668b8", TRAFFIC = "#b5651d";
const MARKS = { closed: "#d0021b", changed: "#7b2fbe", new: "#00875f" };

/** A path comes as its first point and then steps, in hundred-thousandths of a degree. */
function unpack(steps) {
  const points = [];
  for (let i = 0, x = 0, y = 0; i < steps.length; i += 2) points.push([(x += steps[i]) / 1e5, (y += steps[i + 1]) / 1e5]);
  return points;
}

const feature = (type, coordinates, properties = {}) => ({ type: "Feature", geometry: { type, coordinates }, properties });
const collection = (features) => ({ type: "FeatureCollection", features });
const polygons = (shapes) => [feature("MultiPolygon", shapes.map((rings) => rings.map(unpack)))];
const byZoom = (...stops) => ["interpolate", ["exponential", 1.5], ["zoom"], ...stops];
const scaled = (value) => byZoom(10, ["*", 0.6, value], 13, value, 17, ["*", 2.5, value]);
const own = (name) => ["get", name];

/** Paths that look the same become one feature, which is far quicker to draw than many. */
function strokes(items) {
  const alike = groupBy(items, ([, look]) => JSON.stringify(look));
  return [...alike.values()].map((its) => feature("MultiLineString", its.map(([path]) => unpack(path)), its[0][1]));
}

function widthsBy(items, widest) {
  const most = items.reduce((largest, [, value]) => Math.max(largest, Math.abs(value)), 1);
  const width = (value) => Math.max(1, Math.round(2 * widest * (Math.abs(value) / most) ** 0.7)) / 2;
  return strokes(items.filter(([, value]) => Math.abs(value) >= most / 100).map(([path, value]) => [path, { width: width(value), isMore: value > 0 }]));
}

const line = (paint) => ({ type: "line", layout: { "line-cap": "round", "line-join": "round" }, paint });
const fill = (colour) => ({ type: "fill", paint: { "fill-color": colour, "fill-antialias": false } });
const dots = (colour, radius, rim, rimWidth = 1) => ({
  type: "circle",
  paint: { "circle-color": colour, "circle-radius": radius, "circle-stroke-color": rim, "circle-stroke-width": rimWidth },
});

const LETTERING = {
  town: ["600 15px", INK], suburb: ["500 12px", "#4a5563"], street: ["11px", "#4a5563"], river: ["italic 12px", "#3c78a8"], figure: ["600 11px", INK],
};
const label = (style, text) => `${style} ${text}`;
const labels = (layout) => ({ type: "symbol", layout: { "icon-image": own("label"), ...layout } });
const alongLines = labels({ "symbol-placement": "line", "icon-rotation-alignment": "map", "icon-keep-upright": true, "symbol-spacing": 320 });

/** MapLibre's own text needs fonts from a server. The browser has one for every script, so it writes each name. */
function lettered(id) {
  const [style] = id.split(" ", 1), text = id.slice(style.length + 1, 80), [size, colour] = LETTERING[style];
  const canvas = el("canvas"), pen = canvas.getContext("2d", { willReadFrequently: true }), font = `${size} system-ui, sans-serif`;
  pen.font = font;
  Object.assign(canvas, { width: 2 * Math.ceil(pen.measureText(text).width + 6), height: 40 });
  Object.assign(pen, { font, fillStyle: colour, strokeStyle: "#ffffffe0", lineWidth: 3, lineJoin: "round", textBaseline: "middle" });
  pen.scale(2, 2);
  pen.strokeText(text, 3, 10);
  pen.fillText(text, 3, 10);
  return pen.getImageData(0, 0, canvas.width, canvas.height);
}

function groundLayers(city) {
  const { path, road } = city.streets;
  const streets = (...roads) => () => strokes(path.flatMap((steps, edge) => (roads.includes(city.roads[road[edge]]) ? [[steps, {}]] : [])));
  const plain = (paths) => () => strokes(paths.map((steps) => [steps, {}]));
  return {
    parks: { ...fill("#d8e8cd"), data: () => polygons(city.parks) },
    rivers: { ...line({ "line-color": "#b5d6ec", "line-width": byZoom(10, 2, 16, 24) }), data: plain(city.rivers) },
    water: { ...fill("#b5d6ec"), data: () => polygons(city.water) },
    buildings: { ...fill("#dedad2"), minzoom: 13, data: () => polygons(city.buildings) },
    paths: { ...line({ "line-color": "#c9c2b4", "line-width": byZoom(14, 0.6, 18, 2) }), minzoom: 14, data: streets("path", "steps", "service") },
    streets: { ...line({ "line-color": "#cbc8c1", "line-width": byZoom(11, 0.5, 14, 1.8, 18, 12) }), minzoom: 10, data: streets("residential") },
    railways: { ...line({ "line-color": "#9aa0a8", "line-width": byZoom(11, 0.6, 18, 2) }), data: plain(city.railways) },
    roads: { ...line({ "line-color": "#b9b5ac", "line-width": byZoom(10, 0.8, 14, 3, 18, 16) }), data: streets("secondary", "tertiary") },
    highways: { ...line({ "line-color": "#a7a297", "line-width": byZoom(10, 1.3, 14, 4, 18, 20) }), data: streets("motorway", "trunk", "primary") },
  };
}

/** Lines that share a section run side by side, on the right of their way. */
function transitLayers(city) {
  const sharing = city.sections.map(() => 0);
  const sides = city.lines.flatMap(({ sections, colour }) => sections.filter((it) => city.sections[it][3])
    .map((it) => [city.sections[it][2], { colour, side: 1 + 1.8 * (sharing[it]++ % 3) }]));
  return {
    lines: { ...line({ "line-color": own("colour"), "line-width": byZoom(11, 1, 14, 1.8, 17, 3.5), "line-offset": byZoom(11, 0, 14, own("side"), 17, ["*", 2, own("side")]) }), data: () => strokes(sides) },
    stops: { ...dots("#fff", byZoom(13, 2, 17, 5.5), INK), minzoom: 13, data: () => Object.values(city.stops).map(([, , spot]) => feature("Point", spot)) },
  };
}

function resultLayers(city) {
  const { path } = city.streets;
  const daily = () => {
    const [loads] = city.loads, totals = loads.profiles.map(sum);
    return path.map((steps, edge) => [steps, totals[loads.profile[2 * edge]] + totals[loads.profile[2 * edge + 1]]]);
  };
  const changes = (paint) => line({ "line-color": ["case", own("isMore"), MORE, FEWER], "line-width": scaled(own("width")), ...paint });
  const { streets = [], sections = [] } = city.differences ?? {};
  const most = Math.max(0.5, ...(city.areas ?? []).map(([, gain]) => Math.abs(gain)));
  const areas = () => (city.areas ?? []).map(([, gain, , , spot]) => feature("Point", spot, {
    colour: gain < 0 ? LOSS : GAIN, radius: 10 + 20 * Math.sqrt(Math.abs(gain) / most), label: label("figure", signed(Number(gain.toPrecision(2)))),
  }));
  return {
    areas: { type: "circle", paint: { "circle-color": own("colour"), "circle-opacity": 0.35, "circle-radius": scaled(own("radius")) }, data: areas },
    traffic: { ...line({ "line-color": TRAFFIC, "line-width": scaled(own("width")) }), data: () => widthsBy(daily().filter(([, flow]) => flow >= 200), 9) },
    trafficChange: { ...changes(), data: () => widthsBy(streets.map(([edge, change]) => [path[edge], change]), 9) },
    riderChange: {
      ...changes({ "line-offset": scaled(["/", own("width"), 2]) }),
      data: () => widthsBy(sections.filter(([it]) => city.sections[it][3]).map(([it, change]) => [city.sections[it][2], change]), 7),
    },
    presence: { type: "circle", paint: { "circle-color": "#823cb9", "circle-blur": 0.8, "circle-opacity": own("share"), "circle-radius": ["interpolate", ["exponential", 2], ["zoom"], 10, 6, 16, 384] } },
  };
}

function markLayers(city) {
  const colour = ["match", own("effect"), "closed", MARKS.closed, "new", MARKS.new, MARKS.changed], is = (type) => ["==", ["geometry-type"], type];
  return {
    marks: { ...line({ "line-color": "#fff", "line-width": scaled(8) }), data: () => city.marks?.features ?? [] },
    markAreas: { type: "fill", source: "marks", filter: is("Polygon"), paint: { "fill-color": colour, "fill-opacity": 0.25 } },
    markLines: { type: "line", source: "marks", paint: { "line-color": colour, "line-width": scaled(4.5), "line-dasharray": [1.6, 0.6] } },
    markPoints: { ...dots(colour, 6, "#fff", 2), source: "marks", filter: is("Point") },
    selectionRim: { ...line({ "line-color": "#fff", "line-width": scaled(["+", 3, own("width")]) }), source: "selection" },
    selection: line({ "line-color": own("colour"), "line-width": scaled(own("width")) }),
    selectedPoints: { ...dots("#fff", 6, INK, 3), source: "selection", filter: is("Point") },
    movers: dots(own("colour"), scaled(own("radius")), own("rim"), own("rimWidth")),
  };
}

/** Of names that would overlap, those of a later layer win. */
function nameLayers(city) {
  const names = (least, most) => () => city.names.filter(([, road]) => least <= road && road <= most)
    .map(([name, road, steps]) => feature("LineString", unpack(steps), { label: label(road < 0 ? "river" : "street", name) }));
  const settlements = (least, most) => () => city.settlements.filter(([, rank]) => least <= rank && rank <= most)
    .map(([name, rank, spot]) => feature("Point", spot, { rank, label: label(rank < 2 ? "town" : "suburb", name) }));
  const bySize = labels({ "symbol-sort-key": own("rank"), "icon-padding": 6 });
  return {
    streetNames: { ...alongLines, minzoom: 14.5, data: names(5, 8) },
    roadNames: { ...alongLines, minzoom: 11, data: names(-1, 4) },
    hamlets: { ...bySize, minzoom: 13, data: settlements(4, 6) },
    settlements: { ...bySize, data: settlements(0, 3) },
    areaFigures: { ...labels({ "icon-padding": 0 }), source: "areas" },
  };
}

const layersOf = (city) => ({ ...groundLayers(city), ...transitLayers(city), ...resultLayers(city), ...markLayers(city), ...nameLayers(city) });
