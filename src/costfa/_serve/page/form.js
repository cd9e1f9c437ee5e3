// Drawing a case's entries. A field's id is its key in the case's entries.
import { awaited, featuresOf, inState, namesOf, typed } from "./case.js";
import { $, button, make, paragraph } from "./dom.js";
import { choicesFor, featureOf, firstNames, pricedNames, requiredNames } from "./model.js";
import { unknownTo } from "./request.js";
import { listing, money, rangeText } from "./words.js";

const STATES = { asked: "To order", ordered: "Ordered", unavailable: "Unavailable" };

function labelled(record, id, label, hint, choices) {
  let input = make("input", { spellcheck: false });
  const value = record.entries[id] ?? "";
  if (choices) {
    const all = new Set(["", ...choices, value]);
    input = make("select", {}, ...[...all].map((each) => make("option", { value: each }, each)));
  }
  Object.assign(input, { id, value });
  const note = make("span", { className: "quiet", id: `hint-${encodeURIComponent(id)}` }, hint);
  input.setAttribute("aria-describedby", note.id);
  return make("div", { className: "field" }, make("label", { htmlFor: id }, label), input, note);
}

function valueField(record, model, kind, name) {
  const usual = featureOf(model, name)?.usual;
  const choices = choicesFor(model, name);
  const hints = [];
  if (requiredNames(model).includes(name)) hints.push("Required");
  if (usual && !choices) hints.push(`Usually ${rangeText(usual)}`);
  if (kind === "result" && typed(record, `file:${name}`)) hints.push("On file already");
  return labelled(record, `${kind}:${name}`, name, hints.join(". "), choices);
}

function onFile(record, model) {
  const hint = record.sent ? "The decision is recorded under this id." : "One id for each visit. Without one, the page makes one up.";
  const id = labelled(record, "id", "Case id", hint);
  id.classList.add("wide");
  Object.assign(id.querySelector("input"), record.sent && { readOnly: true, placeholder: record.key });
  const fields = (names) => names.map((name) => valueField(record, model, "file", name));
  const priced = pricedNames(model);
  const more = make("details", {}, make("summary", {}, "Results that you already have"), make("div", { className: "fields" }, ...fields(priced)));
  more.open = priced.some((name) => typed(record, `file:${name}`));
  return make(
    "fieldset",
    { id: "on-file" },
    make("legend", {}, "On file"),
    paragraph("Leave out what you do not have. “Usually” is the range of past cases, not a normal range.", "quiet"),
    make("div", { className: "fields" }, id, ...fields(firstNames(model))),
    priced.length && more,
  );
}

function resultField(record, model, name) {
  const field = valueField(record, model, "result", name);
  const box = make("input", { type: "checkbox", id: `empty:${name}`, checked: Boolean(record.entries[`empty:${name}`]) });
  box.setAttribute("aria-label", `No result for ${name}`);
  field.querySelector("input, select").disabled = box.checked;
  field.append(make("label", { className: "check" }, box, "No result"));
  return field;
}

function orderBox(record, model, order) {
  const states = Object.entries(STATES).map(([value, text]) => {
    const radio = make("input", { type: "radio", name: `state:${order.name}`, id: `${value}:${order.name}`, value, checked: order.state === value });
    return make("label", { className: "check" }, radio, text);
  });
  const title = order.name === model.reference ? `The reference model's answer (${order.name})` : order.name;
  return make(
    "fieldset",
    { id: `order:${order.name}`, className: "order" },
    make("legend", {}, order.audit ? `${title}, for the audit` : title),
    make("div", { className: "choices" }, ...states),
    make("div", { className: "fields" }, ...featuresOf(record, order).map((name) => resultField(record, model, name))),
  );
}

/** Return what the box above the open orders says. The figures are left out once they may be out of date. */
function nextStep(record, model) {
  const asked = namesOf(inState(record, "asked"));
  const coming = namesOf(awaited(record));
  const { need } = record;
  const isAsAsked = asked.length === need.items.length && need.items.every((name) => asked.includes(name));
  let title = "Press Continue";
  if (asked.length) title = `Order ${listing(asked)}`;
  else if (coming.length) title = `Waiting for ${listing(coming)}`;
  return [
    make("h2", {}, title),
    asked.length && isAsAsked && paragraph(`Price ${money(need.price)}. Bill so far ${money(need.bill)}.`),
    need.fingerprint !== model.fingerprint && paragraph("An earlier model asked for this. Press Continue before you order."),
    need.audit && paragraph("This case was drawn at random for an audit, which checks the model. It will use these results. If the case cannot wait, press “Decide now”."),
    asked.length && coming.length && paragraph(`Also waiting for ${listing(coming)}.`),
    paragraph("Mark what you order. Enter the results when they come, then press Continue.", "quiet"),
  ].filter(Boolean);
}

function leftOver(record, model) {
  const { values, orders } = unknownTo(record, model);
  return [
    values.length && paragraph(`The present model does not use ${listing(values)}.`, "caution"),
    orders.length && paragraph(`The present model has no price for ${listing(orders)}, so the bill leaves that out.`, "caution"),
  ];
}

export function drawForm(record, model) {
  const focused = document.activeElement.id;
  const boxes = record.orders.map((order) => orderBox(record, model, order));
  const open = [...inState(record, "asked"), ...awaited(record)];
  const first = record.orders.findIndex((order) => open.includes(order));
  boxes.splice(first < 0 ? boxes.length : first, 0, make("section", { id: "next", tabIndex: -1 }));
  $("entries").replaceChildren(...[...leftOver(record, model), onFile(record, model), ...boxes].filter(Boolean));
  updateForm(record, model);
  $(focused)?.focus({ preventScroll: true });
}

/** Show what follows from typing, without drawing the fields again. */
export function updateForm(record, model) {
  for (const order of record.orders) $(`${order.state}:${order.name}`).checked = true;
  $("next").hidden = $("stop").hidden = !record.need || record.decided;
  if (record.need) $("next").replaceChildren(...nextStep(record, model));
}

/** Put the change to an input into the case. Return whether the fields must be drawn again. */
export function readInput(record, input) {
  const order = record.orders.find((each) => `order:${each.name}` === input.closest(".order")?.id);
  if (input.type === "radio") {
    order.state = input.value;
    return true;
  }
  record.entries[input.id] = input.type === "checkbox" ? input.checked : input.value;
  if (order && record.entries[input.id]) order.state = "ordered";
  input.removeAttribute("aria-invalid");
  input.closest(".field").querySelector(".message")?.remove();
  return input.type === "checkbox";
}

/** Show each message at its field, and go to the first. `answered` is called after a choice. */
export function showMessages(messages, answered) {
  const targets = messages.map(({ field, text, answers = [] }) => {
    const buttons = answers.map((answer) => button(answer.text, () => answered(answer.apply)));
    const message = make("div", { className: "message" }, paragraph(text), buttons.length && make("div", { className: "buttons" }, ...buttons));
    message.setAttribute("role", "alert");
    const target = $(field);
    if (target.matches("fieldset")) {
      target.querySelector(".choices").after(message);
      return Object.assign(message, { tabIndex: -1 });
    }
    target.setAttribute("aria-invalid", "true");
    target.closest("details")?.setAttribute("open", "");
    target.closest(".field").classList.add("wide");
    target.after(message);
    return target;
  });
  targets[0].focus({ preventScroll: true });
  targets[0].scrollIntoView({ block: "center" });
}
