// The map of a city, with its search box, its legend, and a card for whatever is picked.

const CREDIT = "© OpenStreetMap contributors";

/** Return what may be switched on and off: a label, its layers, whether it is on at first, and its key. */
function switchesOf({ day, loads, differences, areas = [] }) {
  const lines = (isOn) => ["Lines and stops", ["lines", "stops"], isOn];
  if (!differences) {
    return [
      lines(true),
      ...(loads ? [["Traffic in a day", ["traffic"], false, swatch(TRAFFIC, "", "stroke")]] : []),
      ...(day?.presence ? [["People away from home", ["presence"], false, swatch("#b58bd6", "")]] : []),
    ];
  }
  const largest = (changes) => changes.reduce((most, [, change]) => Math.max(most, Math.abs(change)), 0);
  const [traffic, riders] = [differences.streets, differences.sections].map(largest);
  const change = (name, layer, most, isOn) => (most
    ? [[name, [layer], isOn, swatch(MORE, "more", "stroke"), swatch(FEWER, `fewer, by up to ${whole(most)} a day`, "stroke")]] : []);
  return [
    ...change("Vehicles:", "trafficChange", traffic, traffic >= riders),
    ...change("Transit riders:", "riderChange", riders, traffic < riders),
    ...(areas.length ? [["Residents:", ["areas", "areaFigures"], true, swatch(LOSS, "lose"), swatch(GAIN, "gain, in minutes a day")]] : []),
    lines(!traffic && !riders),
  ];
}

function boundsOf(features) {
  const numbers = features.flatMap(({ geometry }) => geometry.coordinates.flat(3)), bounds = new maplibregl.LngLatBounds();
  for (let i = 0; i < numbers.length; i += 2) bounds.extend([numbers[i], numbers[i + 1]]);
  return bounds;
}

/** A comparison opens on its change and those whom it affects most, as far as they lie within the city's own view. */
function firstView({ view, marks, differences, areas }) {
  if (!differences || !marks.features.length) return view;
  const most = Math.max(...areas.map(([, gain]) => Math.abs(gain))), affected = areas.filter(([, gain]) => Math.abs(gain) >= most / 3);
  const [west, south, east, north] = boundsOf([...marks.features, ...affected.map((area) => feature("Point", area[4]))]).toArray().flat();
  const within = [Math.max(west, view[0]), Math.max(south, view[1]), Math.min(east, view[2]), Math.min(north, view[3])];
  return within[0] <= within[2] && within[1] <= within[3] ? within : view;
}

class CityMap {
  #hidden = new Set(["traffic", "trafficChange", "riderChange", "presence"]);
  #loaded = new Set();
  #closing = new AbortController();
  /** Takes a click in place of the card, if it is set. It is given the position and what lies near it. */
  onPoint = null;

  /** `actionsFor` may add controls to a thing's card. */
  constructor(container, city, actionsFor = () => []) {
    Object.assign(this, { container, city, actionsFor, layers: layersOf(city) });
    this.card = el("aside", { className: "card", hidden: true, ariaLabel: "Details", tabIndex: -1 });
    this.legend = el("div", { className: "key" });
    const canvas = el("div", { className: "canvas" }), printed = el("div", { className: "printed" });
    container.replaceChildren(el("div", { className: "frame" }, canvas, this.#search(), this.card), printed, this.legend);
    this.map = new maplibregl.Map({
      container: canvas, bounds: firstView(city), fitBoundsOptions: { padding: city.differences ? 45 : 0, maxZoom: 13.3 },
      minZoom: 7, maxZoom: 18, maxPitch: 0, dragRotate: false, fadeDuration: 0,
      attributionControl: { customAttribution: CREDIT, compact: false },
      locale: { "Map.Title": "Map. Arrow keys move it, plus and minus zoom, and Enter picks what is in the middle." },
      style: { version: 8, sources: {}, layers: [{ id: "land", type: "background", paint: { "background-color": "#f4f2ed" } }] },
    });
    this.#addControls(canvas);
    this.ready = this.map.once("load").then(() => this.update());
    this.map.on("idle", () => { container.dataset.drawn = "true"; });
    const print = () => container.checkVisibility() && printed.replaceChildren(this.picture());
    addEventListener("beforeprint", print, { signal: this.#closing.signal });
  }

  close() {
    this.#closing.abort();
    this.map.remove();
  }

  /** Take more data, such as a person's day. */
  update(more = {}) {
    const { city } = this, switches = switchesOf(Object.assign(city, more));
    for (const [, layers, isOn] of switches) this.#switch(layers, isOn);
    this.day?.controls.remove();
    this.day = city.day && new Day(city, () => this.#drawDay());
    if (this.day) this.legend.before(this.day.controls);
    this.legend.replaceChildren(...this.#keys(switches));
    this.#load();
    this.#drawDay();
  }

  /** Show a scenario's changes, and bring them into view if they are not. */
  mark(marks) {
    this.update({ marks });
    this.#set("marks", marks.features);
    if (marks.features.length && !this.map.getBounds().contains(boundsOf(marks.features.slice(-1)).getCenter())) this.reveal(marks.features);
  }

  highlight(features) {
    this.#set("selection", features);
  }

  /** Open the card of a thing, with a way to those near it. Without one, close it. */
  show(thing, others = []) {
    this.card.hidden = !thing;
    this.highlight(thing?.features() ?? []);
    this.follow(thing?.kind === "person" ? thing.id : null);
    if (!thing) return;
    const rest = others.filter((it) => it !== thing), hasDetails = this.city.loads || ["person", "area"].includes(thing.kind);
    this.card.replaceChildren(el("div", {},
      el("header", {}, el("h3", {}, thing.title), Object.assign(button("×", () => this.show(null), "close"), { ariaLabel: "Close" })),
      rest.length > 0 && el("p", { className: "chips" }, "Also here: ", rest.map((it) => button(it.title, () => this.show(it, others)))),
      this.actionsFor(thing),
      hasDetails && thing.details()));
  }

  follow(person) {
    if (this.day) this.day.followed = person;
    this.#drawDay();
  }

  reveal(features) {
    const isCovered = !this.card.hidden && getComputedStyle(this.card).position === "absolute" && this.container.clientWidth > 700;
    const padding = { top: 60, right: 50, bottom: 40, left: 30 + isCovered * this.card.offsetWidth };
    if (features.length) this.map.fitBounds(boundsOf(features), { padding, maxZoom: 15, animate: false });
  }

  /** Return the map as it stands, with its scale and credit, on a canvas that keeps its shape on paper. */
  picture() {
    this.map.redraw();
    const source = this.map.getCanvas(), canvas = el("canvas", { width: source.width, height: source.height }), pen = canvas.getContext("2d");
    const { clientWidth: width, clientHeight: height } = source, scale = this.container.querySelector(".maplibregl-ctrl-scale");
    pen.drawImage(source, 0, 0);
    pen.scale(source.width / width, source.width / width);
    Object.assign(pen, { fillStyle: "#ffffffd0", font: "13px system-ui, sans-serif" });
    pen.fillRect(0, height - 24, width, 24);
    pen.fillStyle = INK;
    pen.fillRect(8, height - 13, scale.offsetWidth, 3);
    pen.fillText(scale.textContent, 14 + scale.offsetWidth, height - 7);
    pen.textAlign = "right";
    pen.fillText(CREDIT, width - 8, height - 7);
    return canvas;
  }

  #addControls(canvas) {
    const { map } = this, reach = matchMedia("(pointer: coarse)").matches ? 14 : 8;
    const pick = (position) => {
      const things = thingsNear(this.city, map, position, this.day?.travellers() ?? [], reach);
      if (this.onPoint) this.onPoint(position, things);
      else this.show(things[0], things);
    };
    map.addControl(new maplibregl.NavigationControl({ showCompass: false })).addControl(new maplibregl.ScaleControl());
    map.touchZoomRotate.disableRotation();
    map.keyboard.disableRotation();
    map.on("click", ({ lngLat }) => pick(lngLat));
    map.on("zoom", () => this.#load());
    map.on("styleimagemissing", ({ id }) => map.addImage(id, lettered(id), { pixelRatio: 2 }));
    map.getCanvas().addEventListener("keydown", ({ key }) => key === "Enter" && pick(map.getCenter()));
    canvas.parentElement.addEventListener("keydown", ({ key }) => key === "Escape" && !this.onPoint && this.show(null));
  }

  #search() {
    const names = el("datalist", { id: "map-names" }), input = el("input", { type: "search", placeholder: "Find a street, line or stop" });
    let things;
    input.setAttribute("list", names.id);
    input.ariaLabel = input.placeholder;
    input.onfocus = () => {
      things ??= thingsByName(this.city);
      if (!names.options.length) names.append(...[...things.keys()].sort().map((value) => el("option", { value })));
    };
    input.onchange = () => {
      const typed = input.value.trim().toLowerCase(), all = [...things.keys()], has = (it) => it.toLowerCase().includes(typed);
      const name = all.find((it) => it.toLowerCase() === typed) ?? all.find(has), thing = typed && things.get(name)?.();
      input.setCustomValidity(typed && !thing ? "Nothing on this map has that name." : "");
      if (!input.reportValidity() || !thing) return;
      if (!this.onPoint) this.show(thing);
      this.reveal(thing.features());
      this.onPoint?.(this.map.getCenter(), [thing]);
    };
    input.oninput = () => input.setCustomValidity("");
    return el("div", { className: "find" }, input, names);
  }

  #keys(switches) {
    const { marks, day, modes } = this.city, effects = new Set(marks?.features.map(({ properties }) => properties.effect));
    const box = (layers, checked) => el("input", { type: "checkbox", checked, onchange: ({ target }) => {
      this.#switch(layers, target.checked);
      this.#load();
      this.#drawDay();
    } });
    return [
      ...[...effects].map((effect) => swatch(`repeating-linear-gradient(90deg, ${MARKS[effect]} 0 5px, #fff 0 7px)`, effect, "stroke")),
      ...(day ? modes.map(([mode, colour]) => swatch(colour, spaced(mode))) : []),
      ...(day?.runs ? [swatch("#fff", "transit vehicle", "vehicle")] : []),
      ...switches.map(([name, layers, isOn, ...key]) => el("label", {}, box(layers, isOn), name, key)),
      button("Save as picture", () => download("Map", "png", this.picture().toDataURL()), "link"),
    ];
  }

  #switch(layers, isOn) {
    for (const id of layers) {
      this.#hidden[isOn ? "delete" : "add"](id);
      if (this.map.getLayer(id)) this.map.setLayoutProperty(id, "visibility", isOn ? "visible" : "none");
    }
  }

  /** A layer gets its data only once it can be seen, so that a page opens quickly. */
  #load() {
    const { map, layers } = this, entries = Object.entries(layers);
    if (!map.getLayer("land")) return;
    for (const [id, { source }] of entries) if (!source && !map.getSource(id)) map.addSource(id, { type: "geojson", data: collection([]), maxzoom: 16 });
    for (const [id, { data, layout, ...layer }] of entries) {
      const isHidden = this.#hidden.has(id);
      if (!map.getLayer(id)) map.addLayer({ id, source: id, ...layer, layout: { ...layout, visibility: isHidden ? "none" : "visible" } });
      if (!data || isHidden || this.#loaded.has(id) || map.getZoom() < (layer.minzoom ?? 0) - 0.3) continue;
      this.#loaded.add(id);
      this.#set(id, data());
    }
  }

  #drawDay() {
    this.#set("movers", this.day?.movers() ?? []);
    if (!this.#hidden.has("presence")) this.#set("presence", this.day.presence());
  }

  #set(source, features) {
    this.map.getSource(source)?.setData(collection(features));
  }
}

/** Return null, and say why, in a browser that cannot draw it. */
function openMap(container, city, actionsFor) {
  if (el("canvas").getContext("webgl2")) return new CityMap(container, city, actionsFor);
  container.replaceChildren(el("p", { className: "warning" }, "The map needs WebGL, which this browser lacks or has switched off."));
  return null;
}
