// The form is the only state: every request is built from what it holds now.
const $ = (id) => document.getElementById(id);
const money = (x) =>
  x && x < 0.1 ? x.toPrecision(3) : x.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const percent = (p) => (p > 0.9995 ? "over 99.9%" : p < 0.0005 ? "under 0.1%" : `${(100 * p).toFixed(1)}%`);

let model;
let onFile = [];
let orders = []; // each has an item's name, its box for "unavailable", and its results
let count = 0;
let turn = 0; // rises with every change, so that an answer to an older form is dropped

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children); // strings become text, never markup
  return element;
}

function checkbox(text) {
  const box = make("input", { type: "checkbox" });
  return [box, make("label", { className: "check" }, box, text)];
}

function field(name, parent) {
  const feature = model.features.find((each) => each.name === name);
  let categories = feature?.categories;
  // A rule's column that is also a numeric feature must be sent as a number.
  if (model.rule_columns.includes(name)) categories ??= feature ? ["1", "0"] : ["yes", "no"];
  const id = `field-${count++}`;
  const options = (categories ?? []).map((value) => make("option", { value }, value));
  const input = categories ? make("select", { id }, make("option", { value: "" }), ...options) : make("input", { id });
  const row = make("div", { className: "field" }, make("label", { htmlFor: id }, name), input);
  parent.append(row);
  return { name, input, row };
}

function showDecision(shown) {
  $("decision").hidden = $("why").hidden = $("warnings").hidden = !shown;
}

function changed() {
  turn++;
  showDecision(false);
  for (const order of orders) {
    for (const { input, empty } of order.results) {
      empty.disabled = order.down.checked;
      input.disabled = order.down.checked || empty.checked;
    }
  }
}

function restart() {
  for (const id of ["free", "paid", "orders"]) $(id).replaceChildren();
  const free = model.features.filter((each) => !each.price).map((each) => each.name);
  const first = new Set([...model.rule_columns, ...model.price_columns, ...model.error_cost_columns, ...free]);
  const others = model.features.map((each) => each.name).filter((name) => !first.has(name));
  onFile = [...[...first].map((name) => field(name, $("free"))), ...others.map((name) => field(name, $("paid")))];
  orders = [];
  $("case-id").value = "";
  $("more").hidden = !others.length;
  $("problem").hidden = true;
  changed();
}

function addOrders(need) {
  const left = new Set(need.features);
  const box = make("fieldset", {}, make("legend", {}, `Order ${need.items.join(", ")}: ${money(need.price)}`));
  for (const name of need.items) {
    const features = model.items.find((item) => item.name === name).features.filter((each) => left.delete(each));
    const results = features.map((feature) => {
      const result = field(feature, box);
      const [empty, label] = checkbox(`${feature} came back empty`);
      result.row.append(label);
      return { ...result, empty };
    });
    const [down, label] = checkbox(`${name} is unavailable`);
    box.append(label);
    orders.push({ name, down, results, box });
  }
  $("orders").append(box);
  box.querySelector("input, select").focus();
}

const typed = ({ input }) => input.value.trim();
const answered = (result) => result.empty.checked || typed(result) !== "";
const untouched = (order) => !order.down.checked && !order.results.some(answered);

function complain(message, input) {
  $("problem").textContent = message;
  $("problem").hidden = false;
  input?.closest("details")?.setAttribute("open", "");
  input?.setAttribute("aria-invalid", "true");
  input?.focus();
}

async function post(route, body) {
  const response = await fetch(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.detail), { refused: true });
  return answer;
}

async function submit() {
  changed();
  $("problem").hidden = true;
  for (const each of document.querySelectorAll("[aria-invalid]")) each.removeAttribute("aria-invalid");
  // An order with nothing entered was not placed, and a correction may have made it needless.
  const idle = (box) => orders.filter((order) => order.box === box).every(untouched);
  const kept = orders.filter((order) => !idle(order.box));
  const results = kept.filter((order) => !order.down.checked).flatMap((order) => order.results);
  const lacking = results.find((result) => !answered(result));
  if (lacking) return complain(`Enter ${lacking.name}, or say that it came back empty or is unavailable.`, lacking.input);
  const needed = [...model.rule_columns, ...model.price_columns];
  const blank = onFile.find((each) => needed.includes(each.name) && !typed(each));
  if (blank) return complain(`Enter ${blank.name} first. A rule or a price depends on it.`, blank.input);
  const body = {
    id: $("case-id").value.trim() || null,
    on_file: Object.fromEntries(onFile.filter(typed).map((each) => [each.name, typed(each)])),
    bought: Object.fromEntries(results.map((each) => [each.name, each.empty.checked ? null : typed(each)])),
    unavailable: kept.filter((order) => order.down.checked).map((order) => order.name),
  };
  const mine = turn;
  try {
    const [answer, why] = await Promise.all([post("step", body), post("explain", body)]);
    if (mine !== turn) return;
    for (const order of orders) if (!kept.includes(order)) order.box.remove();
    orders = kept;
    showDecision(true);
    $("explanation").textContent = why.text;
    $("warnings").textContent = (answer.warnings ?? []).join(" ");
    $("warnings").hidden = !answer.warnings;
    $("decision").hidden = !answer.decision;
    if (answer.need) addOrders(answer.need);
    else decide(answer.decision);
  } catch (error) {
    if (mine !== turn) return;
    if (!error.refused) return complain("The service did not answer. Your entries are kept: try again.");
    const named = [...results, ...onFile].find((each) => error.message.includes(`'${each.name}'`));
    complain(error.message.replace(/ Correct it, or say how.*/s, " Correct it."), named?.input);
  }
}

function decide(decision) {
  const risks = model.classes.map((name, at) => [name, decision.proba[at]]).sort((a, b) => b[1] - a[1]);
  $("verdict").textContent = decision.referred
    ? `Refer this case to a person. The best guess is ${decision.label}.`
    : `Decision: ${decision.label}`;
  $("decision").classList.toggle("referred", decision.referred);
  $("risk").textContent = risks.slice(0, 5).map(([name, p]) => `${name} ${percent(p)}`).join(", ");
  $("bill").textContent = money(decision.cost);
  $("decision").focus();
}

$("case").addEventListener("submit", (event) => {
  event.preventDefault();
  if (model) submit();
});
try {
  model = await (await fetch("model")).json();
  $("about").textContent = `Labels: ${model.classes.join(", ")}. Model ${model.fingerprint.slice(0, 12)}.`;
  $("case").addEventListener("input", changed);
  $("restart").addEventListener("click", () => {
    restart();
    $("case-id").focus();
  });
  restart();
} catch {
  complain("The service did not answer. Load this page again.");
}
