// Names reach the document only as text nodes, and tables show a page of rows at a time.
"use strict";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number} value what it is sorted by; numbers align right
 * @property {(row: Row) => string | Node} [show]
 */

const PAGE_ROWS = 15;

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/**
 * @param {string} label
 * @param {string} className
 * @param {() => void} action
 */
function button(label, className, action) {
  const node = /** @type {HTMLButtonElement} */ (element("button", className, label));
  node.addEventListener("click", action);
  return node;
}

/** @param {number} value */
function formatSeconds(value) {
  if (value < 0.9995) return `${(value * 1000).toFixed(0)} ms`;
  return value < 120 ? `${value.toFixed(1)} s` : `${(value / 60).toFixed(0)} min`;
}

/** @param {number} value */
function formatBytes(value) {
  return value < 2 ** 20 ? `${Math.ceil(value / 1024)} KiB` : `${(value / 2 ** 20).toFixed(1)} MiB`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
function formatCount(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * A table that sorts by any column. Returns the function that gives it its rows.
 *
 * @template Row
 * @param {HTMLElement} parent
 * @param {Column<Row>[]} columns
 * @param {number} sorted the column that it starts sorted by, largest first; or -1
 * @returns {(rows: Row[]) => void}
 */
function addTable(parent, columns, sorted) {
  /** @type {Row[]} */
  let rows = [];
  let first = 0;
  let direction = -1;
  const body = element("tbody", "");
  const status = element("span", "");
  const previous = button("Previous", "", () => showPage(first - PAGE_ROWS));
  const next = button("Next", "", () => showPage(first + PAGE_ROWS));
  const heads = columns.map((column, i) => element("th", "", button(column.title, "", () => {
    direction = i === sorted ? -direction : heads[i].className ? -1 : 1;
    sorted = i;
    setRows(rows);
  })));

  /** @param {number} start */
  function showPage(start) {
    const shown = rows.slice(first = start, start + PAGE_ROWS);
    body.replaceChildren(...shown.map(row => element("tr", "", ...columns.map((column, i) =>
      element("td", heads[i].className, column.show?.(row) ?? column.value(row).toLocaleString("en"))))));
    previous.disabled = first === 0;
    next.disabled = first + PAGE_ROWS >= rows.length;
    previous.hidden = next.hidden = rows.length <= PAGE_ROWS;
    status.textContent = (next.hidden ? "" : `${first + 1}–${first + shown.length} of `) + formatCount(rows.length, "row");
  }

  /** @param {Row[]} unsorted */
  function setRows(unsorted) {
    rows = unsorted;
    if (sorted >= 0) {
      const keyed = rows.map(row => ({row, key: columns[sorted].value(row)}));
      rows = keyed.sort((a, b) => a.key < b.key ? -direction : a.key > b.key ? direction : 0).map(each => each.row);
    }
    heads.forEach((head, i) => {
      if (rows.length && typeof columns[i].value(rows[0]) === "number") head.className = "number";
      head.setAttribute("aria-sort", i !== sorted ? "none" : direction > 0 ? "ascending" : "descending");
    });
    showPage(0);
  }

  status.setAttribute("role", "status");
  parent.append(
    element("div", "scroll", element("table", "", element("thead", "", element("tr", "", ...heads)), body)),
    element("div", "pager", previous, next, status));
  return setRows;
}
