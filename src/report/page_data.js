// The audit's data, and the steps that an edit reruns.
"use strict";

/**
 * What html.c writes. Files and steps are indexes into `files` and `steps`.
 *
 * @typedef {object} Step
 * @property {string} name
 * @property {string} role
 * @property {"none" | "depfile" | "trace"} evidence
 * @property {number} seconds
 * @property {boolean} estimated
 * @property {number} peak KiB, or 0
 * @property {number} start
 * @property {number} lane negative for an alias, and outside the audited targets
 * @property {number[]} declared
 * @property {number[]} discovered
 * @property {number[]} aliases steps whose inputs count as its own
 * @property {number[] | null} read null if the same as `discovered`
 * @property {number[]} unused_inputs
 * @property {number[]} outputs
 *
 * @typedef {[kind: string, state: string, step: number, subject: number | string, seconds: number,
 *            cause: number, note: string]} Finding
 * @typedef {[file: number, steps: number, seconds: number, changes: number]} Costly
 * @typedef {{kind: string, level: string, message: string, consequence: string, remedy: string,
 *            location: {file: string, line: number} | null, findings: number, open: number,
 *            score: number}} Cause
 * @typedef {{seconds: number, steps: number[]}} CriticalPath
 * @typedef {{steps: number[], files: number, bytes: number, seconds: number}} SameInputs
 * @typedef {{file: string, bytes: number, step: number, seconds: number}} HugeSource
 * @typedef {{work_seconds: number, jobs: number, build_seconds: number, critical_path: CriticalPath,
 *            true_critical_path: CriticalPath, slowest: number[], same_inputs: SameInputs[],
 *            huge_sources: HugeSource[]}} Timing
 * @typedef {{fixed: {kind: string, output: string, path: string}[],
 *            regressions: {output: string, measure: string, before: number, after: number}[]}} Baseline
 * @typedef {{directory: string, targets: string[], files: string[], write_if_changed: number[],
 *            steps: (Step | null)[], findings: Finding[], causes: Cause[], costly: Costly[],
 *            not_covered: string[], timing: Timing, baseline: Baseline | null}} Audit
 */

/** @type {Audit} */
const audit = JSON.parse(byId("data").textContent ?? "");
const writeIfChanged = new Set(audit.write_if_changed);
const audited = audit.steps.flatMap((step, id) => step && step.lane >= 0 ? [id] : []);

/** @param {number} id */
function getStep(id) {
  return /** @type {Step} */ (audit.steps[id]);
}

/**
 * The files that a step declares, through aliases too.
 *
 * @param {number} id
 */
function getDeclared(id) {
  /** @type {Set<number>} */
  const files = new Set();
  const reached = new Set([id]);
  for (const each of reached) {
    audit.steps[each]?.declared.forEach(file => files.add(file));
    audit.steps[each]?.aliases.forEach(alias => reached.add(alias));
  }
  return files;
}

/**
 * @param {(step: Step) => number[]} keys
 * @returns {number[][]} for each key, the steps that have it
 */
function indexSteps(keys) {
  /** @type {number[][]} */
  const steps = [];
  audit.steps.forEach((step, id) => {
    if (step) for (const key of keys(step)) (steps[key] ??= []).push(id);
  });
  return steps;
}

/** @param {Step} step */
function getTrueInputs(step) {
  const unused = new Set(step.unused_inputs);
  return [...step.declared.filter(file => !unused.has(file)), ...step.discovered, ...step.read ?? []];
}

const dependents = indexSteps(step => [...step.declared, ...step.discovered]);
const users = indexSteps(getTrueInputs);
const aliasUsers = indexSteps(step => step.aliases);

/**
 * The steps that an edit reruns, and those that it should.
 *
 * @param {number} file
 */
function findReruns(file) {
  const expected = new Set(users[file]);
  for (const id of expected) {
    for (const output of getStep(id).outputs) users[output]?.forEach(user => expected.add(user));
    for (const aliasUser of aliasUsers[id] ?? []) if (getStep(aliasUser).evidence === "none") expected.add(aliasUser);
  }
  const actual = new Set(dependents[file]);
  for (const id of actual) {
    for (const output of getStep(id).outputs)
      if (expected.has(id) || !writeIfChanged.has(output)) dependents[output]?.forEach(dependent => actual.add(dependent));
    aliasUsers[id]?.forEach(aliasUser => actual.add(aliasUser));
  }
  const hasCommand = (/** @type {number} */ id) => getStep(id).role !== "alias";
  return {actual: new Set([...actual].filter(hasCommand)), expected: new Set([...expected].filter(hasCommand))};
}
