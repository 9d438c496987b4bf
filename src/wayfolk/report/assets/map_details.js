// What can be picked on the map. Each thing has a name, features that highlight it, and details for the card.

const HOURS = Array.from({ length: 24 }, (_, hour) => clock(3600 * (hour + 4)));
const COMPASS = ["east", "north", "west", "south"];

const highlight = (points, colour, width) => feature("LineString", points, { colour, width });
const seriesColour = (city, side) => (city.loads.length > 1 && !side ? GREY : BLUE);

function cardChart(title, chart) {
  const drawing = el("div"), part = el("div", {}, el("h4", {}, title), drawing);
  addChart(drawing, chart, title);
  return part;
}

function totals(city, unit, figureOf, isClear = true) {
  const [base, other] = city.loads.map(figureOf).map(whole);
  if (other === undefined) return el("p", {}, el("b", {}, base), ` ${unit}.`);
  const doubt = !isClear && base !== other && " The difference could be chance.";
  return el("p", {}, el("b", {}, other), ` ${unit}, against ${base} in the base.`, doubt);
}

function streetAt(city, edge) {
  const [id, name, ref] = city.ways[city.streets.way[edge]], road = city.roads[city.streets.road[edge]];
  const points = unpack(city.streets.path[edge]), [start, end] = [points[0], points.at(-1)];
  const bearing = Math.atan2(end[1] - start[1], (end[0] - start[0]) * Math.cos((start[1] * Math.PI) / 180));
  const heading = (backward) => `${COMPASS[(Math.round((2 * bearing) / Math.PI) + 4 + 2 * backward) % 4]}bound`;
  const hourly = (loads, backward) => loads.profiles[loads.profile[2 * edge + backward]];
  const title = [name, ref].filter(Boolean).join(", ") || `An unnamed ${road === "path" || road === "steps" ? "path" : `${road} road`}`;

  function details() {
    const series = city.loads.flatMap((loads, side) => [0, 1].map((backward) => ({
      name: `${loads.label} ${heading(backward)}`.trim(), values: hourly(loads, backward),
      colour: side + 1 < city.loads.length ? ["#a9c9e0", "#f0d9a6"][backward] : [BLUE, ORANGE][backward],
    }))).filter(({ values }) => sum(values));
    if (!series.length) return [el("p", {}, "No vehicles were counted here.")];
    const isClear = city.differences?.streets.some(([it]) => it === edge);
    return [
      totals(city, `vehicles a day here${series.length > city.loads.length ? ", both ways together" : ""}`, (loads) => sum([...hourly(loads, 0), ...hourly(loads, 1)]), isClear),
      cardChart(`Flow by hour on ${title}`, { kind: "lines", names: HOURS, series, unit: "vehicles an hour", fromZero: true, height: 230 }),
    ];
  }
  return { kind: "street", title, id, name: name ?? ref, middle: traced(city.streets.path[edge])(0.5), details, features: () => [highlight(points, INK, 5)] };
}

function lineAt(city, line) {
  const stopName = (section, end) => city.stops[city.sections[section][end]][0];
  const ridersOf = (loads) => new Map(loads.riders.filter(([id]) => id === line.id).map(([, section, riders]) => [section, riders]));
  const riders = (city.loads ?? []).map(ridersOf), busiest = Math.max(1, ...riders.flatMap((its) => [...its.values()]));
  const width = (section) => (riders.length ? 2 + (7 * (riders.at(-1).get(section) ?? 0)) / busiest : 4);
  // The tables know a line by its name, and so add up those of two feeds that share one.
  const isNamesake = city.lines.some((it) => it !== line && it.name === line.name);
  const ridesOf = (loads) => (isNamesake ? sum(loads.boardings.filter((row) => row[1] === line.id).map((row) => row[2])) : loads.rides[line.name] ?? 0);
  const along = (course) => cardChart(`On board ${line.name} towards ${stopName(course.at(-1), 1)}`, {
    kind: "bars", names: course.map((section) => stopName(section, 0)), unit: "riders a day, on leaving",
    series: riders.map((its, side) => ({
      name: city.loads[side].label || "riders", values: course.map((section) => its.get(section) ?? 0),
      colour: side + 1 < riders.length ? GREY : line.colour,
    })),
  });
  return {
    kind: "line", title: capitalised(line.name), line,
    features: () => line.sections.filter((it) => city.sections[it][3]).map((it) => highlight(unpack(city.sections[it][2]), line.colour, width(it))),
    details: () => [
      totals(city, "rides a day", ridesOf, city.differences?.lines.includes(line.name)),
      ...line.courses.map(along),
    ],
  };
}

function stopAt(city, stop) {
  const [title, called, spot] = city.stops[stop];
  const isItsPlatform = (it) => city.stops[it]?.[1] === called;
  const lines = city.lines.filter(({ sections }) => sections.some((it) => city.sections[it].slice(0, 2).some(isItsPlatform)));
  const count = (loads, column, line) => sum(loads.boardings.filter((row) => isItsPlatform(row[0]) && (!line || row[1] === line.id)).map((row) => row[column]));
  const details = () => [
    totals(city, "boardings a day", (loads) => count(loads, 2), false),
    totals(city, "alightings a day", (loads) => count(loads, 3), false),
    cardChart(`Boardings at ${title}`, {
      kind: "bars", names: lines.map(({ name }) => name), unit: "boardings a day",
      series: city.loads.map((loads, side) => ({ name: loads.label || "boardings", values: lines.map((line) => count(loads, 2, line)), colour: seriesColour(city, side) })),
    }),
  ];
  return { kind: "stop", title: `Stop: ${title}`, called, spot, details, features: () => [feature("Point", spot, { width: 0, colour: INK })] };
}

function personAt(city, id) {
  const { age, occupation, stays, trips, legs } = city.day.people[id];
  const entry = (time, style, ...words) => el("li", { style, className: style && "trip" }, el("time", {}, clock(time)), ...words);
  const diary = () => stays.flatMap(([start, , activity, place], seq) => [
    entry(start, "", el("b", {}, activity), place && ` at ${place}`),
    ...trips.slice(seq, seq + 1).map(([depart, arrive, mode, route]) =>
      entry(depart, `border-color: ${city.modes[mode][1]}`, `${spaced(route)}, ${whole((arrive - depart) / 60)} min`)),
  ]);
  return {
    kind: "person", id, title: `Person ${id}: ${age}, ${spaced(occupation)}`,
    details: () => [el("ol", { className: "diary" }, diary())],
    features: () => [
      ...legs.map(([, , mode, steps]) => highlight(unpack(steps), city.modes[mode][1], 3)),
      ...stays.filter((stay) => stay[4]).map((stay) => feature("Point", stay[4], { width: 0, colour: INK })),
    ],
  };
}

function areaAt([name, gain, margin, people]) {
  const words = `Those who live here ${gain < 0 ? "lose" : "gain"} the equivalent of ${Math.abs(gain).toFixed(2)} ± ${margin.toFixed(2)} minutes a day each.`;
  return { kind: "area", title: name, features: () => [], details: () => [el("p", {}, words), el("p", { className: "small" }, `From ${whole(people)} simulated people.`)] };
}

/** Return a function that gives how many pixels a path is from a point. */
function pixelsFrom(map, { lng, lat }) {
  const east = (512 * 2 ** map.getZoom()) / 360, north = east / Math.cos((lat * Math.PI) / 180);
  return (points) => Math.min(...points.map((point, i) => {
    const [[x, y], [toX, toY]] = [point, points[i + 1] ?? point].map((it) => [(it[0] - lng) * east, (it[1] - lat) * north]);
    const [dx, dy] = [toX - x, toY - y], share = Math.max(0, Math.min(1, -(x * dx + y * dy) / (dx * dx + dy * dy || 1)));
    return Math.hypot(x + share * dx, y + share * dy);
  }));
}

/** Return what lies near a position, the likeliest first. `people` are where each traveller is now. */
function thingsNear(city, map, position, people, reach) {
  const pixels = pixelsFrom(map, position), isShown = (layer) => map.getLayer(layer) && map.getLayoutProperty(layer, "visibility") !== "none";
  const nearest = (items, pointsOf, within = reach) => items.map((it) => [pixels(pointsOf(it)), it])
    .filter(([far]) => far <= within).sort(([one], [other]) => one - other).map(([, it]) => it);
  const sections = nearest([...city.sections.keys()].filter((it) => city.sections[it][3]), (it) => unpack(city.sections[it][2]));
  const lines = [...new Set(sections.flatMap((it) => city.lines.filter((line) => line.sections.includes(it))))].map((it) => lineAt(city, it));
  const edges = nearest([...city.streets.path.keys()], (edge) => unpack(city.streets.path[edge]));
  const isDriven = (edge) => city.streets.road[edge] <= city.roads.indexOf("residential");
  const streets = [...edges.filter(isDriven), ...edges].slice(0, 1).map((edge) => streetAt(city, edge));
  const stops = nearest(Object.keys(city.stops), (stop) => [city.stops[stop][2]]).slice(0, 1).map((stop) => stopAt(city, Number(stop)));
  const areStopsShown = map.getZoom() >= 13 && isShown("stops");
  return [
    ...nearest(people, ([, spot]) => [spot]).slice(0, 1).map(([id]) => personAt(city, id)),
    ...(areStopsShown ? stops : []),
    ...(isShown("areas") ? nearest(city.areas ?? [], (area) => [area[4]], 14).slice(0, 1).map(areaAt) : []),
    ...(isShown("lines") || isShown("riderChange") ? [...lines, ...streets] : [...streets, ...lines]),
    ...(areStopsShown ? [] : stops),
  ];
}

/** Return a function that makes each named thing, by what one would type to find it. A street is its longest main stretch. */
function thingsByName(city) {
  const found = new Map(), add = (name, make) => found.has(name) || found.set(name, make);
  for (const line of city.lines) add(capitalised(line.name), () => lineAt(city, line));
  const { road, path } = city.streets, length = path.map((steps) => sum(steps.slice(2).map(Math.abs)));
  const byRoad = [...road.keys()].sort((one, other) => road[one] - road[other] || length[other] - length[one]);
  for (const edge of byRoad) {
    const [, name, ref] = city.ways[city.streets.way[edge]];
    if (name ?? ref) add(name ?? ref, () => streetAt(city, edge));
  }
  for (const [stop, [name]] of Object.entries(city.stops)) add(`${name} (stop)`, () => stopAt(city, Number(stop)));
  return found;
}
