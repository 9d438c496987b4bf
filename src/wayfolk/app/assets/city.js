// Choosing a city, what was found in its files, and the study's settings.

const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const listed = (items) => new Intl.ListFormat("en-GB").format(items);
const longDate = (date) => new Date(date).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });

function showInputs({ maps, feeds }, ...picked) {
  const kept = [...picked, ...new FormData(byId("own-files")).getAll("gtfs")];
  const choices = (files, type, name) => files.map((value) =>
    el("label", {}, el("input", { type, name, value, checked: files.length === 1 || kept.includes(value) }), ` ${value}`));
  if (!picked.length || maps.includes(picked[0])) byId("maps").replaceChildren(...choices(maps, "radio", "osm"));
  byId("feeds").replaceChildren(...choices(feeds, "checkbox", "gtfs"));
}

function findingsOf({ map, timetable, problems }) {
  const { work, education, shopping } = map.places;
  const feed = ({ name, routes, stops_on_map: stops, first_date: first, last_date: last }) => el("p", {},
    el("b", {}, `The timetable ${name} `),
    `has ${listed(Object.entries(routes).map(([vehicle, count]) => counted(count, `${spaced(vehicle)} route`)))}, with ${counted(stops, "stop")} on the map. `,
    first ? `It runs from ${longDate(first)} to ${longDate(last)}.` : "It runs on no date.");
  const problem = ({ file, message, count, examples }) => el("li", {}, `${capitalised(message)}. `,
    el("span", { className: "small" }, `${counted(count, "case")} in ${file}${examples.length ? `, such as ${examples.slice(0, 2).join(" and ")}` : ""}.`));
  return [
    el("p", {}, el("b", {}, "The map "), `has ${whole(map.street_km.car)} km of roads, ${counted(work, "place")} to work, ${whole(education)} to study and ${whole(shopping)} to shop.`),
    ...timetable.feeds.map(feed),
    problems.length
      ? el("details", {}, el("summary", {}, `${counted(problems.length, "thing")} had to be mended or assumed. None stops a run.`), el("ul", {}, problems.map(problem)))
      : el("p", {}, "Nothing is wrong with them."),
  ];
}

function showCity({ city, check }) {
  byId("city-name").textContent = city;
  document.title = `${city} · Wayfolk`;
  byId("check").replaceChildren(...findingsOf(check));
}

/** A setting may be why the study does not open, so the form then stands beneath the fault. */
function showSettings({ settings = {}, fault }) {
  if (!fault) byId("settings-at-rest").firstElementChild.after(byId("settings"));
  else if (settings.people) byId("settings-at-fault").append(byId("settings"));
  for (const [name, value] of Object.entries(settings)) byId("settings").elements[name].value = value ?? "";
}

const valueOf = ({ type, value }) => (value === "" ? null : type === "number" ? Number(value) : value);

const upload = handling(async ({ target }) => {
  const paths = [], submit = byId("own-files").lastElementChild;
  submit.disabled = true;
  try {
    for (const file of target.files) paths.push(await call("PUT", `inputs/${encodeURIComponent(file.name)}`, file));
    showInputs((await call("GET", "state")).inputs, ...paths);
  } finally {
    submit.disabled = false;
  }
});
byId("map-file").onchange = byId("feed-files").onchange = upload;

byId("own-files").onsubmit = handling(async ({ target }) => {
  const form = new FormData(target);
  await perform("study", { osm: form.get("osm") ?? "", gtfs: form.getAll("gtfs") });
  await start();
});

for (const choice of document.querySelectorAll("[data-sample]")) {
  choice.onclick = handling(async () => {
    await perform("study", { sample: choice.dataset.sample });
    await start();
  });
}

async function saveSettings(settings) {
  await call("PATCH", "study", { settings });
  await start();
}

byId("settings").onsubmit = handling(({ target }) => {
  const changed = [...target.elements].filter(({ name, value }) => name && value !== String(app.state.settings[name] ?? ""));
  return saveSettings(Object.fromEntries(changed.map((input) => [input.name, valueOf(input)])));
});
