// The forms that turn something picked on the map into a change of the scenario.

const NEARBY_M = 150;

const field = (text, name, value, more) => el("label", {}, text, el("input", { name, value, type: typeof value === "number" ? "number" : "text", required: true, step: "any", ...more }));
const choice = (text, name, options) => el("label", {}, text, el("select", { name }, options.map(([words, value]) => el("option", { value }, words))));
const asPosition = ([lon, lat]) => `${lon.toFixed(5)},${lat.toFixed(5)}`;

/** `changeOf` is given the form's values, by name. */
function changeForm(fields, submit, changeOf, ...more) {
  const onsubmit = handling(({ target }) =>
    addChange(changeOf(Object.fromEntries([...target.elements].filter(({ name }) => name).map((input) => [input.name, valueOf(input)])))));
  return el("form", { className: "action fields", onsubmit }, fields, el("p", { className: "controls wide" }, el("button", { className: "main" }, submit), more));
}

function streetActions({ id, name, middle }) {
  const extents = {
    ...(name && { [`Within ${NEARBY_M} m of here`]: { road: name, near: asPosition(middle), radius_m: NEARBY_M }, [`All of ${name}`]: { road: name } }),
    "This stretch, one way or both": { road: id },
  };
  const where = () => Object.assign(choice("How much of it", "where", Object.keys(extents).map((it) => [it, it])), { className: "wide" });
  const to = choice("Closed to", "to", [["Cars and buses", "all"], ["Cars, but not buses", "cars"]]);
  return {
    "Close it": () => changeForm([where(), Object.assign(to, { className: "wide" })], "Close the street", (it) => ({ kind: "close_road", ...extents[it.where], ...(it.to === "cars" && { except_buses: true }) })),
    "Slow it": () => changeForm([where(), field("Speed limit", "limit", 30, { min: 3 }), choice("In", "unit", [["km/h", "kmh"], ["mph", "mph"]])], "Set the limit",
      (it) => ({ kind: "road_speed", ...extents[it.where], [it.unit]: it.limit })),
  };
}

function lineActions({ line: { called: line, courses: [course] } }, { stops, sections }) {
  const names = [...new Set([sections[course[0]][0], ...course.map((it) => sections[it][1])].map((stop) => stops[stop][0]))].map((it) => [it, it]);
  return {
    "Close it": () => changeForm([], "Close the whole line", () => ({ kind: "close_line", line })),
    "Close a part": () => changeForm([choice("From", "from", names), choice("To", "to", names.toReversed())], "Close that part",
      ({ from, to }) => ({ kind: "close_line", line, between: [from, to] })),
    Frequency: () => changeForm([field("Minutes between vehicles", "minutes", 10, { min: 1 })], "Set the frequency", ({ minutes }) => ({ kind: "headway", line, minutes })),
    Speed: () => changeForm([field("Per cent faster", "percent", 20, { min: -80, max: 400 })], "Set the speed", ({ percent }) => ({ kind: "speed", line, factor: (100 + percent) / 100 })),
  };
}

const stopActions = ({ called: stop }) => ({ "Close it": () => changeForm([], "Close the stop", () => ({ kind: "close_stop", stop })) });

/** Return the buttons for a thing's card. Each opens its form beneath them. */
function actionsFor(thing) {
  const actions = { street: streetActions, line: lineActions, stop: stopActions }[thing.kind]?.(thing, app.map.city);
  if (!actions) return [];
  const place = el("div"), buttons = Object.entries(actions).map(([words, form]) => button(words, ({ target }) => {
    for (const it of buttons) it.ariaPressed = String(it === target);
    place.replaceChildren(form());
  }));
  return [el("p", { className: "controls", style: "gap: 6px" }, buttons), place];
}

/** Let clicks on the map go to a tool, whose form stands in the side panel. Without one, put the tool away. */
function useTool(form, onPoint = null) {
  byId("tool").replaceChildren(form ?? "");
  byId("map").classList.toggle("picking", Boolean(form));
  if (!app.map) return;
  app.map.onPoint = onPoint;
  app.map.show(null);
}

const hint = (text) => el("p", { className: "wide", ariaLive: "polite" }, text);
const sketch = (spots) => [...spots.map((spot) => feature("Point", spot, { width: 0, colour: INK })), ...(spots[1] ? [highlight(spots, MARKS.new, 3)] : [])];

byId("draw-line").onclick = () => {
  const stops = [], words = hint("Click each stop in order. A click on a stop that exists uses it.");
  const redraw = () => {
    app.map.highlight(sketch(stops.map(({ spot }) => spot)));
    words.textContent = `${counted(stops.length, "stop")} so far. Click the next, or add the line.`;
  };
  const vehicles = ["bus", "tram", "metro", "rail", "ferry", "cable_car"].map((it) => [spaced(it), it]);
  const fields = [words, field("Name", "name", "New"), choice("Vehicle", "vehicle", vehicles), field("Every (minutes)", "minutes", 10, { min: 1 }), field("Speed (km/h)", "kmh", 18, { min: 3 })];
  const changeOf = (given) => {
    if (stops.length < 2) throw new Refusal("A line needs two stops or more. Click them on the map.");
    return { kind: "add_line", ...given, stops: stops.map(({ called }) => called) };
  };
  useTool(changeForm(fields, "Add the line", changeOf, button("Undo", () => redraw(stops.pop())), button("Cancel", () => useTool())), (position, things) => {
    const spot = position.toArray();
    redraw(stops.push(things.find(({ kind }) => kind === "stop") ?? { spot, called: asPosition(spot) }));
  });
};

byId("place-development").onclick = () => {
  let middle;
  const words = hint("Click its middle on the map.");
  const fields = [words, field("Name", "name", "New homes"), field("Radius (m)", "radius_m", 300, { min: 1 }), field("Homes", "homes", 1000, { min: 0, step: 1 }), field("Jobs", "jobs", 0, { min: 0, step: 1 })];
  const changeOf = (given) => {
    if (!middle) throw new Refusal("Click where the development is to be.");
    return { kind: "development", ...given, near: asPosition(middle) };
  };
  useTool(changeForm(fields, "Add the development", changeOf, button("Cancel", () => useTool())), (position) => {
    middle = position.toArray();
    app.map.highlight(sketch([middle]));
    words.textContent = "Click again to move it, or add it.";
  });
};
