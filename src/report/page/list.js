
// The list: a tree of nests, of which only the rows in sight are drawn.

const entryHeight = 46;
let rows = [];
let listed = [];
const rowsByKey = new Map();

function linkRows() {
  for (const row of rows) rowsByKey.set(row.key, row);
  // A function holds the outermost loops that bear its name, unless an overload does too.
  const functions = new Map();
  for (const row of rows) {
    if (row.key.startsWith('f')) functions.set(row.name, functions.has(row.name) ? undefined : row);
  }
  for (const row of rows) {
    if (row.parentKey) row.parent = rowsByKey.get(row.parentKey);
    else if (functions.size > 0 && !row.key.startsWith('f')) row.parent = functions.get(functionOf(row.name));
  }
}

// Each word must be in the row's text, or be an address within its code.
function matcher(filter) {
  const hex = (digits) => digits.padStart(16, '0');
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean).map((word) =>
    [word, word.match(/^(?:0x)?0*([0-9a-f]{1,16}):?$/)?.[1]]);
  return (row) => words.every(([word, address]) => {
    row.text ??= [row.name, row.whole, row.where, row.words,
                  ...row.cells.filter((_, column) => !head.columns[column].numeric)].join(' ').toLowerCase();
    return row.text.includes(word) ||
           (address && hex(row.low) <= hex(address) && hex(address) < hex(row.end));
  });
}

// As a column's title, after "-" for descending. Ties keep the order in which the rows came.
const currentSort = () => view.sort || head.sort;

function sorted(some) {
  if (!view.sort) return some;
  const title = view.sort.replace(/^-/, '');
  const column = head.columns.findIndex((one) => one.title === title);
  const sign = view.sort === title ? 1 : -1;
  const keyOf = column < 0 ? (row) => row.name :
      head.columns[column].numeric ? (row) => numberIn(row.cells[column]) : (row) => row.cells[column];
  return some.map((row) => [keyOf(row), row])
      .sort(([a], [b]) => sign * (a < b ? -1 : Number(a > b))).map(([, row]) => row);
}

// A row goes under the nearest loop around it that is listed too. Another order is a flat one.
function arrangeList() {
  const matching = sorted(rows.filter(matcher(view.filter)));
  const within = new Map(matching.map((row) => [row, []]));
  const roots = [];
  const placed = new Set();
  const place = (row) => {
    if (placed.has(row)) return;
    placed.add(row);
    let outer = view.sort ? undefined : row.parent;
    while (outer && !within.has(outer)) outer = outer.parent;
    (within.get(outer) ?? roots).push(row);
    if (outer) place(outer);
  };
  matching.forEach(place);
  listed = [];
  const add = (row, depth) => {
    row.depth = depth;
    listed.push(row);
    for (const inner of within.get(row)) add(inner, depth + 1);
  };
  for (const root of roots) add(root, 0);

  byId('none').hidden = listed.length > 0;
  refill(byId('count'), view.filter && `${listed.length} of ${rows.length}`);
  for (const button of byId('titles').children) {
    const {title} = button.dataset;
    button.dataset.sort = {[title]: 'ascending', [`-${title}`]: 'descending'}[currentSort()] ?? '';
  }
  byId('entries').style.height = `${listed.length * entryHeight}px`;
  drawList();
}

// What tells a row from those that are shortened to the same name: its template arguments or its
// parameters, or else its address.
let lookalikes;
function differenceOf(row) {
  const keyOf = ({name}) => functionOf(name).split(/[<(]/, 1)[0];
  lookalikes ??= Map.groupBy(rows, keyOf);
  const shortOf = (one) => one.short ??= withoutArguments(functionOf(one.name));
  const others = lookalikes.get(keyOf(row)).filter((one) => one !== row && shortOf(one) === shortOf(row));
  const wholeOf = ({whole, name}) => whole || functionOf(name);
  const hasTwin = others.some((one) => one.name === row.name && wholeOf(one) === wholeOf(row) && one.where === row.where);
  return classes(hasTwin && row.end !== '0' && `0x${row.low}`, difference(wholeOf(row), new Set(others.map(wholeOf))));
}

function entry(row, place) {
  const [scope, name, offset] = nameParts(row.name);
  // An inner loop is in the function of the row above it.
  const difference = row.depth === 0 && (row.difference ??= differenceOf(row));
  const cell = (text, column) => {
    const {numeric, style} = head.columns[column];
    return element('span', {class: classes(numeric && 'number', style, style === 'main' && row.tint),
                            title: text.startsWith('≈') ? 'with warnings' : text}, text);
  };
  const share = head.columns[0].title === 'share' ? numberIn(row.cells[0]) : 0;
  return element('div', {
    id: `entry-${row.index}`, class: classes('entry', row.depth > 0 && 'inner', row.option && 'unexplained'), role: 'treeitem',
    'aria-level': row.depth + 1, 'aria-selected': row === view.open,
    style: `top:${place * entryHeight}px;--depth:${Math.min(row.depth, 8)};--share:${share}%`,
    click: () => choose(row, 'pushState'),
  },
  element('div', {class: 'name', title: row.whole || row.name},
          element('span', {class: 'scope'}, scope), element('b', {}, name),
          element('span', {class: 'offset'}, offset), element('span', {class: 'difference'}, difference)),
  element('div', {class: 'cells'}, element('span', {class: 'where', title: row.where},
                                                 row.where.split(/(?=:\w+$)/).map((part) => element('span', {}, part))),
          row.cells.map(cell)));
}

function drawList() {
  const list = byId('list');
  const first = Math.max(0, Math.floor(list.scrollTop / entryHeight) - 10);
  const count = Math.ceil(innerHeight / entryHeight) + 20;
  refill(byId('entries'), listed.slice(first, first + count).map((row, at) => entry(row, first + at)));
  list.setAttribute('aria-activedescendant', `entry-${view.open?.index}`);
}

function revealInList(row) {
  const list = byId('list');
  const top = listed.indexOf(row) * entryHeight;
  const lowest = top + entryHeight - list.clientHeight;
  const nearest = Math.min(top, Math.max(list.scrollTop, lowest));
  const isFar = Math.abs(nearest - list.scrollTop) > entryHeight;
  if (top >= 0) list.scrollTop = isFar ? (top + lowest) / 2 : nearest;
  drawList();
}

// A click is a step that Back undoes; the keys only move on.
function choose(row, method) {
  if (!row || row === view.open) return;
  if (method === 'pushState') saveView();
  openRow(row);
  saveView(method);
}

function rearrange() {
  byId('list').scrollTop = 0;
  arrangeList();
  saveView();
}

function sortBy({title, numeric}) {
  const [first, second] = numeric ? [`-${title}`, title] : [title, `-${title}`];
  const next = currentSort() === first ? second : first;
  // Without a column for the first order, a third click returns to it.
  view.sort = next === head.sort || (!head.sort && view.sort === second) ? '' : next;
  rearrange();
}

function moveInList(event) {
  const next = placeAfter(event.key, listed.indexOf(view.open), listed.length);
  if (next !== undefined) choose(listed[next]);
  else if (event.key === 'ArrowLeft' && !event.altKey) choose(view.open?.parent);
  else if (event.key === 'Enter') byId('detail').focus();
  else return;
  event.preventDefault();
}

function dropEmptyColumns() {
  const isUsed = head.columns.map((_, column) => rows.some(({cells}) => cells[column]));
  if (isUsed.every(Boolean) || rows.some(({option}) => option)) return;
  head.columns = head.columns.filter((_, column) => isUsed[column]);
  for (const row of rows) row.cells = row.cells.filter((_, column) => isUsed[column]);
}

function startList() {
  if (rows.length > 0) dropEmptyColumns();
  const widths = head.columns.map(({title, numeric}, column) => {
    const longest = rows.reduce((most, {cells}) => Math.max(most, cells[column].length), 0);
    return Math.max(0.8 * title.length + 1, Math.min(numeric ? 1.1 * longest + 0.8 : longest, 14));
  });
  const tracks = widths.map((width, column) => (head.columns[column].numeric || width < 10 ? `${width}ch` : `minmax(0, ${width}fr)`));
  byId('loops').style.setProperty('--columns', `minmax(0, 14fr) ${tracks.join(' ')}`);
  byId('loops').style.setProperty('--wanted', `${widths.reduce((sum, width) => sum + width + 1, 15)}ch`);
  if (rows.every(({end}) => end === '0')) byId('filter').placeholder = 'Filter by words ( / )';
  byId('loops').hidden = rows.length < 2;
  fill(byId('titles'), {}, [{title: head.noun}, ...head.columns].map((column) =>
    element('button', {type: 'button', class: column.numeric && 'number', 'data-title': column.title,
                       title: `Sort by ${column.title}`, click: () => sortBy(column)}, column.title)));
  fill(byId('list'), {scroll: drawList, keydown: moveInList}, []);
  fill(byId('filter'), {
    input: ({target}) => {
      view.filter = target.value;
      rearrange();
    },
    keydown: (event) => {
      if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
      event.preventDefault();
      byId('list').focus();
      if (!listed.includes(view.open)) choose(listed[0], 'pushState');
    },
  }, []);
  addEventListener('resize', drawList);
}
