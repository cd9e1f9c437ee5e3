// The desk: which case is shown, and what each event does to it.
import { advance } from "./advance.js";
import { caseId, isBlank, isFinished, newCase, takeNeed } from "./case.js";
import { decisionOf } from "./decision.js";
import { $, say } from "./dom.js";
import { drawForm, readInput, showMessages, updateForm } from "./form.js";
import { drawList } from "./list.js";
import { Failure, getModel } from "./service.js";
import * as store from "./store.js";
import { labelText, listing, modelName } from "./words.js";

const CHECK_EVERY_MS = 60000;

let model;
let record;
let turn = 0; // rises with every change, so that an answer to older entries is not shown

const listCases = () => drawList(store.openCases(), record, (key) => open(store.find(key)));

function drawAround() {
  $("title").textContent = isBlank(record) ? "New case" : `Case ${caseId(record)}`;
  say("erase", isFinished(record) ? "Next case" : "Erase case");
  $("erase").hidden = isBlank(record);
  $("result").replaceChildren(...(record.decided ? decisionOf(record) : []));
  listCases();
}

function draw() {
  say("problem", "");
  drawForm(record, model);
  drawAround();
}

/** Store the case while it is open. A finished one is only on the screen, so leaving erases it. */
function keep() {
  turn++;
  record.changed = Date.now();
  if (isBlank(record) || isFinished(record)) store.erase(record);
  else $("unsaved").hidden = store.save(record);
}

function show(other, notice = "") {
  turn++;
  record = other ?? newCase();
  store.noteShown(record);
  say("notice", notice);
  draw();
}

function open(other) {
  show(other);
  $("title").parentElement.scrollIntoView();
  if (!other) $("id").focus();
  else if (record.decided) $("decision").focus();
  else if (record.need) goToNext();
}

function goToNext() {
  $("next").focus({ preventScroll: true });
  $("next").scrollIntoView({ block: "start" });
}

function edited({ target }) {
  const needsDrawing = readInput(record, target);
  record.decided = false;
  keep();
  if (needsDrawing) drawForm(record, model);
  else updateForm(record, model);
  drawAround();
}

/** Take the service's model. Return whether it replaced another. */
async function loadModel() {
  const earlier = model;
  model = await getModel();
  $("about").textContent = `Model ${modelName(model.fingerprint)}. It answers ${listing(model.classes.map(labelText))}.`;
  if (!earlier || earlier.fingerprint === model.fingerprint) return false;
  show(record, `The service now has another model, ${modelName(model.fingerprint)}. Entries and orders are kept. Press Continue to use it.`);
  return true;
}

function take(outcome, stop) {
  if (outcome.need) takeNeed(record, model, outcome.need);
  record.decided = Boolean(outcome.sent);
  keep();
  show(record);
  if (outcome.sent) $("decision").focus();
  else if (outcome.need) goToNext();
  else {
    showMessages(outcome.messages, (apply) => {
      apply();
      keep();
      submit(stop);
    });
  }
}

async function submit(stop) {
  if ($("case").ariaBusy === "true") return;
  $("case").ariaBusy = "true";
  const own = record;
  const started = turn;
  const isCurrent = () => turn === started;
  try {
    if (await loadModel()) $("notice").focus();
    if (!isCurrent()) return;
    const others = store.openCases().filter((other) => other.key !== own.key);
    const outcome = await advance(own, model, { others, stop, isCurrent });
    if (outcome.sent) own.sent = outcome.sent;
    if (isCurrent()) take(outcome, stop);
    else if (outcome.sent) noteSent(own);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (!isCurrent()) return;
    say("problem", error.message);
    $("problem").focus();
  } finally {
    $("case").ariaBusy = "false";
  }
}

/** The user moved on while a decision was on its way. Note it, so that it is not sent twice. */
function noteSent({ key, sent }) {
  const stored = store.find(key);
  if (stored) store.save({ ...stored, sent });
}

function changedElsewhere(key) {
  if (key !== record.key) return drawAround();
  const other = store.find(key);
  show(other, other ? "" : "That case was finished or erased in another tab.");
}

function checkUp() {
  if (store.isExpired(record)) show(null, isBlank(record) ? "" : `That case was erased after ${store.HOURS_KEPT} hours without a change.`);
  else listCases();
  loadModel().catch((error) => {
    if (!(error instanceof Failure)) throw error; // The next Continue reports a failure.
  });
}

function erase() {
  if (!isFinished(record) && !confirm(`Erase case ${caseId(record)} from this browser? Its entries and orders cannot be brought back.`)) return;
  store.erase(record);
  open(null);
}

function listen() {
  $("case").addEventListener("input", edited);
  $("case").addEventListener("submit", () => submit(false));
  $("stop").addEventListener("click", () => submit(true));
  $("erase").addEventListener("click", erase);
  $("new").addEventListener("click", () => open(null));
  store.watch(changedElsewhere);
  setInterval(checkUp, CHECK_EVERY_MS);
  document.addEventListener("visibilitychange", () => document.hidden || checkUp());
  // The Back button may bring the page back as it was left.
  addEventListener("pagehide", () => isFinished(record) && show(null));
  addEventListener("pageshow", ({ persisted }) => persisted && show(store.lastShown()));
}

$("case").addEventListener("submit", (event) => event.preventDefault());
$("keeping").textContent = `Anyone who uses this browser can see these. An open case is erased ${store.HOURS_KEPT} hours after its last change, and a finished one when you leave it.`;
const last = store.lastShown();
try {
  await loadModel();
  show(last);
  listen();
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  say("problem", "The service did not answer. Open cases are kept: load this page again.");
}
