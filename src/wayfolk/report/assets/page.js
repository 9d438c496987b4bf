// A report: gives its charts and its map their data, and switches between panel members.

const dataIn = (id) => JSON.parse(byId(id).textContent);

const charts = dataIn("chart-data");
for (const element of document.querySelectorAll("[data-chart]")) addChart(element, charts[element.dataset.chart], element.dataset.title);

const city = dataIn("map-data"), cityMap = city && openMap(byId("map"), city), member = byId("member"), day = byId("day");
if (cityMap) byId("map").cityMap = cityMap;

function showMember() {
  for (const part of document.querySelectorAll("[data-member]")) part.hidden = part.dataset.member !== member.value;
  for (const part of document.querySelectorAll("[data-day]")) part.hidden = part.dataset.day !== day.value;
  cityMap?.ready.then(() => cityMap.follow(member.value));
}

if (member) {
  member.onchange = day.onchange = showMember;
  showMember();
}
