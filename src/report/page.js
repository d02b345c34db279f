// The sections of the audit's page.
"use strict";

const PAGE_CAUSES = 5;

/** @param {number} id */
function makeStepLink(id) {
  return button(getStep(id).name, "link", () => {
    showStep(id);
    byId("step-detail").focus();
  });
}

/** @param {number} file */
function makeFileLink(file) {
  return button(audit.files[file], "link", () => {
    showEdit(file);
    byId("edit-detail").focus();
  });
}

/** @type {Column<number>} */
const stepColumn = {title: "Step", value: id => getStep(id).name, show: makeStepLink};
/** @type {Column<number>} */
const fileColumn = {title: "File", value: file => audit.files[file], show: makeFileLink};
/** @type {Column<number>} */
const timeColumn = {
  title: "Time",
  value: id => getStep(id).seconds,
  show: id => formatSeconds(getStep(id).seconds) + (getStep(id).estimated ? " (guess)" : ""),
};
/** @type {Column<number>} */
const memoryColumn = {
  title: "Peak memory",
  value: id => getStep(id).peak,
  show: id => getStep(id).peak ? formatBytes(getStep(id).peak * 1024) : "",
};

/**
 * A column of verdicts, worst first when sorted.
 *
 * @param {(row: number) => [level: string, text: string]} verdict
 * @returns {Column<number>}
 */
function makeVerdictColumn(verdict) {
  return {
    title: "Verdict",
    value: row => `${["good", "warning", "error"].indexOf(verdict(row)[0])}${verdict(row)[1]}`,
    show: row => element("span", ...verdict(row)),
  };
}

/** @param {number} id */
function showStep(id) {
  const step = getStep(id);
  const declared = getDeclared(id);
  const discovered = new Set(step.discovered);
  const read = new Set(step.read ?? step.discovered);
  const findingKinds = new Map(audit.findings.filter(f => f[2] === id && f[1] !== "note").map(f => [f[3], f[0]]));
  const panel = byId("step-detail");
  const evidence = {trace: "It was traced", depfile: "Its reads are from its depfile", none: "Its reads are unknown"};

  panel.replaceChildren(element("h3", "", step.name), element("p", "hint",
    `${evidence[step.evidence]}: ${formatCount(declared.size, "file")} declared, ${read.size} read.`));
  addTable(panel, [
    fileColumn,
    {title: "Declared", value: file => declared.has(file) ? "yes" : discovered.has(file) ? "in its depfile" : "no"},
    {title: "Read", value: file => read.has(file) ? "yes" : step.evidence === "none" ? "unknown" : "no"},
    makeVerdictColumn(file => {
      const kind = findingKinds.get(file);
      return kind ? [kind === "unused-input" ? "warning" : "error", kind] : ["good", "fine"];
    }),
  ], 3)([...new Set([...declared, ...read])]);
}

/** @param {number} file */
function showEdit(file) {
  const {actual, expected} = findReruns(file);
  const work = (/** @type {Set<number>} */ ids) =>
    `${formatCount(ids.size, "step")} (${formatSeconds([...ids].reduce((sum, id) => sum + getStep(id).seconds, 0))})`;
  const panel = byId("edit-detail");

  panel.replaceChildren(element("h3", "", audit.files[file]), element("p", "",
    `An edit rebuilds ${work(actual)}, and should rebuild ${work(expected)}. The times are estimates.`));
  addTable(panel, [stepColumn, timeColumn, makeVerdictColumn(id =>
    !actual.has(id) ? ["error", "left stale"] : expected.has(id) ? ["good", "rebuilt, as it should be"]
      : ["warning", "rebuilt for nothing"]),
  ], 2)([...new Set([...actual, ...expected])]);
}

function showSummary() {
  const {timing} = audit;
  const open = audit.causes.filter(cause => cause.open);
  const total = (/** @type {Cause[]} */ causes) => causes.reduce((sum, cause) => sum + cause.open, 0);
  const worst = audit.costly.reduce((max, each) => Math.max(max, each[2]), 0);
  const known = (/** @type {string} */ evidence) =>
    audited.filter(id => getStep(id).evidence === evidence).length.toLocaleString("en");
  const tiles = [
    [audit.baseline ? "New findings" : "Findings", total(open).toLocaleString("en"),
     `${formatCount(open.length, "cause")}; ${total(open.filter(cause => cause.level === "error"))} can break a build`],
    ["Most work wasted by one edit", formatSeconds(worst), `estimated; ${formatCount(audit.costly.length, "over-broad input")}`],
    ["Critical path", formatSeconds(timing.critical_path.seconds),
     `estimated; could be ${formatSeconds(timing.true_critical_path.seconds)}`],
    ["Steps", audited.length.toLocaleString("en"),
     `${known("trace")} traced, ${known("depfile")} from depfiles`],
  ];
  const notes = [
    ...(audit.baseline?.regressions ?? []).map(each =>
      `Regressed: ${each.output}, ${each.measure} from ${each.before} to ${each.after}.`),
    ...(audit.baseline?.fixed ?? []).map(each => `Fixed: ${each.output}, ${each.path} [${each.kind}].`),
  ].slice(0, 100).concat(audit.not_covered.slice(0, 100).map(warning => `Not covered: ${warning}.`));

  byId("subject").textContent = [audit.directory.split("/").pop(), ...audit.targets.slice(0, 3),
    audit.targets.length > 3 ? "…" : ""].join(" ");
  byId("summary").append(...tiles.map(([title, value, detail]) =>
    element("div", "", element("dt", "", title), element("dd", "", value), element("dd", "", detail))));
  byId("remarks").append(...notes.map(note => element("li", "", note)));
}

/** @param {(cause: number) => void} select */
function showCauses(select) {
  const list = byId("cause-list");
  const more = byId("more-causes");
  const total = audit.causes.reduce((sum, cause) => sum + cause.score, 0) || 1;

  /** @param {Cause} cause @param {number} rank */
  function createCard(cause, rank) {
    const share = element("div", "");
    const location = cause.location ? `${cause.location.file}:${cause.location.line}` : "";
    share.style.width = `${100 * cause.score / total}%`;
    return element("li", "",
      element("div", "", element("h3", "", cause.message),
        element("p", "", element("span", `tag ${cause.level}`, cause.kind),
          element("span", "location", location + (cause.open ? "" : " (in the baseline)"))),
        element("p", "", `${cause.consequence.replace(/^./, first => first.toUpperCase())}. ` +
          `To fix it: ${cause.remedy}.`)),
      element("div", "", `${(100 * cause.score / total).toFixed(0)}% of the cost`, element("div", "share", share),
        button(formatCount(cause.findings, "finding"), "link", () => select(rank))));
  }

  /** @param {number} number */
  function addCauses(number) {
    const shown = list.children.length;
    list.append(...audit.causes.slice(shown, shown + number).map((cause, i) => createCard(cause, shown + i)));
    more.hidden = list.children.length === audit.causes.length;
  }

  byId("ranking").textContent = !audit.causes.length ? "Nothing: no fault was found."
    : "Ranked by the estimated seconds of work that edits waste or leave undone" +
      (audit.costly[0]?.[3] >= 0 ? ", weighted by how often each file changes." : ".");
  more.addEventListener("click", () => addCauses(4 * PAGE_CAUSES));
  addCauses(PAGE_CAUSES);
}

/** Returns the function that narrows the table to one cause. */
function showFindings() {
  const [text, kind, state, all] = ["finding-text", "finding-kind", "finding-state", "all-causes"].map(byId);
  const subject = (/** @type {Finding} */ f) => typeof f[3] === "number" ? audit.files[f[3]] : f[3];
  const getRank = (/** @type {Finding} */ f) => f[5] < 0 ? audit.causes.length : f[5];
  const ranked = [...audit.findings].sort((a, b) => getRank(a) - getRank(b) || b[4] - a[4]);
  const searchTexts = ranked.map(f => `${getStep(f[2]).name}\n${subject(f)}`.toLowerCase());
  let cause = -1;
  /** @type {Column<Finding>[]} */
  const columns = [
    {title: "Kind", value: f => f[0], show: f => element("span", `tag ${audit.causes[f[5]]?.level ?? ""}`, f[0])},
    {title: "Step", value: f => getStep(f[2]).name, show: f => makeStepLink(f[2])},
    {title: "File or target", value: subject, show: f => typeof f[3] === "number" ? makeFileLink(f[3]) : f[3]},
    {title: "State", value: f => f[6] ? `${f[1]}: ${f[6]}` : f[1]},
    {title: "Cost (estimate)", value: f => f[4], show: f => formatSeconds(f[4])},
  ];
  const setRows = addTable(byId("finding-table"), columns, -1);

  function filter() {
    const query = text.value.toLowerCase();
    all.hidden = cause < 0;
    all.textContent = `Only cause ${cause + 1}: show all`;
    setRows(ranked.filter((f, i) => (cause < 0 || f[5] === cause) && (!kind.value || f[0] === kind.value) &&
      (!state.value || f[1] === state.value) && searchTexts[i].includes(query)));
  }

  /** @param {number} rank */
  function select(rank) {
    cause = rank;
    text.value = kind.value = state.value = "";
    filter();
    text.focus();
    byId("findings").scrollIntoView();
  }

  [kind, state].forEach((menu, field) =>
    menu.append(...[...new Set(audit.findings.map(f => String(f[field])))].map(name => new Option(name))));
  [text, kind, state].forEach(control => control.addEventListener("input", filter));
  all.addEventListener("click", () => select(-1));
  filter();
  return select;
}

/**
 * A table of indexes, narrowed by a search box.
 *
 * @param {string} section
 * @param {Column<number>[]} columns the first is searched
 * @param {number} sorted
 * @param {number[]} rows
 */
function addSearchableTable(section, columns, sorted, rows) {
  const text = byId(`${section}-text`);
  const setRows = addTable(byId(`${section}-table`), columns, sorted);
  const filter = () =>
    setRows(rows.filter(row => String(columns[0].value(row)).toLowerCase().includes(text.value.toLowerCase())));
  text.addEventListener("input", filter);
  filter();
}

function showSteps() {
  addSearchableTable("step", [
    stepColumn,
    {title: "Kind", value: id => getStep(id).role},
    {title: "Declared", value: id => getDeclared(id).size},
    {title: "Read", value: id => (getStep(id).read ?? getStep(id).discovered).length},
    {title: "Unused", value: id => getStep(id).unused_inputs.length},
    timeColumn,
    memoryColumn,
  ], 4, audited);
}

function showFiles() {
  const costly = new Map(audit.costly.map(each => [each[0], each]));
  /** @type {Column<number>[]} */
  const columns = [
    fileColumn,
    {title: "Steps wasted", value: file => costly.get(file)?.[1] ?? 0},
    {title: "Work wasted (estimate)", value: file => costly.get(file)?.[2] ?? 0,
     show: file => formatSeconds(costly.get(file)?.[2] ?? 0)},
  ];
  if (audit.costly[0]?.[3] >= 0) columns.push({title: "Recent commits", value: file => costly.get(file)?.[3] ?? 0});
  addSearchableTable("edit", columns, 2, audit.files.map((_, file) => file));
  if (audit.costly.length) showEdit(audit.costly[0][0]);
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function addShape(parent, tag, attributes) {
  const shape = document.createElementNS(byId("timeline").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  return parent.appendChild(shape);
}

function showTimeline() {
  const {timing} = audit;
  const [width, margin, axis, ticks] = [1200, 10, 26, 6];
  const lane = Math.max(3, Math.min(34, 320 / timing.jobs));
  const scale = (width - 2 * margin) / (timing.build_seconds || 1);
  const critical = new Set(timing.critical_path.steps);
  const svg = byId("timeline");
  /** @type {number[]} */
  const drawnTo = [];

  svg.setAttribute("viewBox", `0 0 ${width} ${axis + lane * timing.jobs + margin}`);
  for (let i = 0; i <= ticks; i++)
    addShape(svg, "text", {
      x: margin + i / ticks * (width - 2 * margin), y: axis - 9,
      "text-anchor": i === 0 ? "start" : i === ticks ? "end" : "middle",
    }).textContent = formatSeconds(timing.build_seconds * i / ticks);
  for (const id of [...audited].sort((a, b) => getStep(a).start - getStep(b).start)) {
    const step = getStep(id);
    const x = margin + step.start * scale;
    // Steps thinner than a pixel share one bar.
    if (!critical.has(id) && x + step.seconds * scale < drawnTo[step.lane]) continue;
    const length = Math.max(2, step.seconds * scale);
    const bar = addShape(svg, "rect", {
      x, y: axis + step.lane * lane, width: length, height: lane * 0.9, class: critical.has(id) ? "critical" : "",
    });
    addShape(bar, "title", {}).textContent = `${step.name}: ${formatSeconds(step.seconds)}`;
    drawnTo[step.lane] = x + length;
  }
  byId("model").textContent = `A full build on ${formatCount(timing.jobs, "job")}, estimated from each step's time: ` +
    `${formatSeconds(timing.build_seconds)} for ${formatSeconds(timing.work_seconds)} of work. The critical path is orange.`;
}

/**
 * @template Row
 * @param {string} title
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
function addTimeTable(title, columns, rows) {
  if (!rows.length) return;
  byId("time-tables").append(element("h3", "", title));
  addTable(byId("time-tables"), columns, -1)(rows);
}

function showTimeTables() {
  const {timing} = audit;
  const share = (/** @type {number} */ id) => getStep(id).seconds / (timing.work_seconds || 1);

  addTimeTable(`The critical path as declared: ${formatSeconds(timing.critical_path.seconds)}`,
    [stepColumn, timeColumn], timing.critical_path.steps);
  addTimeTable(`The critical path with true dependencies: ${formatSeconds(timing.true_critical_path.seconds)}`,
    [stepColumn, timeColumn], timing.true_critical_path.steps);
  addTimeTable("The steps that dominate the build", [stepColumn, timeColumn, memoryColumn,
    {title: "Share of the work", value: share, show: id => `${(100 * share(id)).toFixed(1)}%`}], timing.slowest);
  addTimeTable("Steps that parse the same inputs again", [
    {title: "Slowest of them", value: group => getStep(group.steps[0]).name, show: group => makeStepLink(group.steps[0])},
    {title: "Steps", value: group => group.steps.length},
    {title: "Files", value: group => group.files},
    {title: "Size", value: group => group.bytes, show: group => formatBytes(group.bytes)},
    {title: "Time together", value: group => group.seconds, show: group => formatSeconds(group.seconds)},
  ], timing.same_inputs);
  addTimeTable("Huge generated files, each compiled on one core", [
    {title: "File", value: huge => huge.file},
    {title: "Size", value: huge => huge.bytes, show: huge => formatBytes(huge.bytes)},
    {title: "Compiled by", value: huge => getStep(huge.step).name, show: huge => makeStepLink(huge.step)},
    {title: "Time", value: huge => huge.seconds, show: huge => formatSeconds(huge.seconds)},
  ], timing.huge_sources);
}

showSummary();
showCauses(showFindings());
showSteps();
showFiles();
showTimeline();
showTimeTables();
