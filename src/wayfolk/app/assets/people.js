// Following one person through a day, and asking a member of the panel a question.

const SMALL_PANEL = 2;

const options = (select, pairs, wanted = select.value) =>
  select.replaceChildren(...pairs.map(([value, words]) => el("option", { value, selected: String(value) === wanted }, words)));
const peoplePath = () => `${pathOf(byId("whose").value)}/people`;
const isInPanel = () => app.travellers.panel.includes(Number(byId("member").value));

async function showPeople(date) {
  const { base, settings } = app.state, { name, run, changes } = app.scenario;
  const runs = [[name, `With ${name}`, changes.length && run?.days], ["base", "The city as it is", base.days]].filter(([, , days]) => days);
  options(byId("whose"), runs);
  byId("whose").parentElement.hidden = !runs.length;
  byId("question").hidden = true;
  for (const id of ["exchanges", "member-day"]) byId(id).replaceChildren();

  byId("people-note").replaceChildren(...(runs.length ? []
    : [el("p", {}, "Nobody has lived a day with these settings yet."), button("Simulate the city as it is", handling(runBase), "main")]));
  if (!runs.length) return;

  const found = (app.travellers = await call("GET", `${peoplePath()}${date ? `?date=${date}` : ""}`));
  const ids = found.panel.length ? found.panel : Object.keys(found.people).slice(0, 50);
  options(byId("day"), found.dates.map((it) => [it, longDate(it)]), found.date);
  options(byId("member"), ids.map((id) => [id, personAt({ day: found }, id).title]));
  if (location.hash === "#people") app.map?.update({ day: found });
  await showMember();
  if (settings.panel) return;
  byId("people-note").replaceChildren(
    el("p", { className: "small" }, "These people follow a survey's habits. A panel is a few who reason in words with a language model, remember, and can be asked."),
    button(`Add a panel of ${SMALL_PANEL}`, handling(() => saveSettings({ panel: SMALL_PANEL }).then(runBase))));
}

async function runBase() {
  await perform(`${pathOf("base")}/report`);
  await refresh();
  await showPeople();
}

async function showMember() {
  const id = byId("member").value, { html, description, exchanges } = await call("GET", `${peoplePath()}/${id}?date=${byId("day").value}`);
  byId("member-day").innerHTML = html;  // The server escapes every text in it.
  byId("member-day").prepend(description ? el("p", {}, description) : "");
  byId("question").hidden = !isInPanel();
  byId("exchanges").replaceChildren(...exchanges.toReversed().map(({ question, answer, caveat, memories }) => el("div", {},
    el("p", {}, el("b", {}, question)),
    el("blockquote", {}, answer, " ", el("span", { className: "tag" }, "the model's words")),
    el("details", { className: "small" }, el("summary", {}, caveat), el("ul", {}, memories.map((it) => el("li", {}, it)))))));
  if (!app.map?.day) return;
  const features = personAt(app.map.city, id).features();
  app.map.highlight(features);
  app.map.follow(id);
  app.map.reveal(features);
}

byId("whose").onchange = handling(() => showPeople());
byId("day").onchange = handling(({ target }) => showPeople(target.value));
byId("member").onchange = handling(showMember);

byId("question").onsubmit = handling(async ({ target }) => {
  if (!(await perform(`${peoplePath()}/${byId("member").value}/questions`, { text: target.elements.text.value }))) return;
  target.reset();
  await showMember();
});
