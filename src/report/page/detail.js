
// One entry: the answer and its cause, what to change, the code, and the rest on demand.

const warningList = (warnings = []) => warnings.length > 0 &&
  element('ul', {class: 'warnings', tabindex: warnings.length > 3 && 0},
          warnings.map((warning) => element('li', {}, element('b', {}, 'Warning: '), warning)));

function linkTo(key, ...text) {
  const row = key && rowsByKey.get(key);
  return !row || row === view.open ? text : element('a', {href: addressOf(row), click: (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose(row, 'pushState');
    byId('detail').focus();
  }}, text);
}

// A cell is its text, or {text, tint, name, depth, link, bar, more}.
function tableCell(cell, numeric) {
  const {text = cell, tint, name, depth, link, bar, more} = typeof cell === 'object' ? cell : {};
  // The list names a loop by its lowest address, and a trace by its header.
  const named = name && text.startsWith('loop ') && rowsByKey.has(link) ? `loop ${rowsByKey.get(link).name}` : text;
  const shown = linkTo(link, name ? withoutArguments(named) : text);
  return element('td', {class: classes(numeric && 'number', tint, depth > 0 && 'inner', name && 'named', bar >= 0 && 'bar'),
                        title: name && text, style: depth > 0 && `--depth:${Math.min(depth, 8)}`},
      more?.length > 0 ? element('details', {}, element('summary', {}, shown, ` and ${more.length} more`),
                                 more.map((line) => element('div', {}, line))) : shown,
      bar >= 0 && element('i', {style: `width:${100 * Math.min(bar, 1)}%`}));
}

// A column whose title starts with ">" holds numbers. One that is empty is left out.
function tableSection({title, columns: all, rows: whole, note}) {
  const used = (cells) => cells.filter((_, at) => isUsed[at]);
  const isUsed = all.map((_, at) => whole.some((cells) => cells[at] !== ''));
  const [columns, lines] = [used(all), whole.map(used)];
  const numeric = columns.map((column) => column.startsWith('>'));
  return section(title, element('div', {class: 'scroll'}, element('table', {class: 'table'},
      columns.some((column) => column.length > 1) && element('thead', {}, element('tr', {}, columns.map((column, at) =>
        element('th', {scope: 'col', class: numeric[at] && 'number'}, column.replace(/^>/, ''))))),
      element('tbody', {}, lines.map((cells) =>
        element('tr', {}, cells.map((cell, at) => tableCell(cell, numeric[at]))))))),
      note && footnote(note));
}

function noteLine([label, whole]) {
  const text = label === 'lower bound' ? withoutTemplates(whole) : whole;
  return element('p', {class: 'note', title: text !== whole && whole},
                 label ? [element('b', {}, capitalised(label), ':'), ' ', text] : capitalised(text));
}

function answer({figure, unit, tint, title, whole, where = [], cause, notes = [], conditions}) {
  const short = withoutArguments(title);
  return element('div', {class: 'answer'},
      figure && element('p', {class: 'figure'}, element('b', {class: tint}, figure), unit),
      element('div', {},
          element('h2', {}, short),
          element('p', {class: 'faint'}, [...new Set(where)].filter(Boolean).join(' · ')),
          (whole || short !== title) && element('details', {class: 'whole-name'},
                                     element('summary', {}, 'The whole name'), element('code', {}, whole || title)),
          cause && element('p', {class: 'cause'}, capitalised(cause), cause.endsWith('.') ? '' : '.'),
          notes.map(noteLine),
          conditions && onDemand('conditions', `What this rests on: ${conditions.map(([label]) => label).join(', ')}`,
                                 conditions.map(noteLine))));
}

const factList = (facts) => facts && element('dl', {class: 'facts'}, facts.map(([name, value, tint]) =>
  element('div', {}, element('dt', {}, name), element('dd', {class: tint}, value))));

// A compiler's flag must not break at its hyphens.
const withFlags = (text) => text.split(/(?<= )(-[a-zA-Z][\w=-]*(?:\.\d+)?)/).map((part, at) =>
  (at % 2 === 1 ? element('code', {}, part) : part));

function fasterSection(changes, point) {
  const item = ({advice, gain, text, instructions}) => {
    const show = () => point(instructions);
    return element('li', {class: advice ? 'advice' : 'what-if', tabindex: instructions.length > 0 && 0,
                          mouseenter: show, focus: show},
                   element('b', {class: 'gain'}, gain), element('span', {}, withFlags(capitalised(text))));
  };
  return section('What would be faster', changes.length > 0
      ? element('ul', {class: 'faster'}, changes.map(item))
      : element('p', {class: 'faint'}, 'No change that takt tried makes it faster.'));
}

// Marks the instructions of each that are not in the longest run of mnemonics that both have.
function markChanges(before, after) {
  if (before.length * after.length > 1e6) return;
  const [a, b] = [before, after].map((all) => all.map(({text}) => text.split(' ', 1)[0]));
  const common = Array.from({length: a.length + 1}, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; --i) {
    for (let j = b.length - 1; j >= 0; --j) {
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) [i, j] = [i + 1, j + 1];
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) before[i++].changed = true;
    else after[j++].changed = true;
  }
}

// The parts of a detail, from top to bottom. Each is there even if it is empty, so that those of
// two versions line up.
function partsOf(detail, instructions = detail.code && instructionsOf(detail.code)) {
  const code = detail.code && codeSection(detail.code, instructions);
  const pair = (...sections) => sections.some(Boolean) && element('div', {class: 'pair'}, sections);
  return [
    [answer(detail), factList(detail.facts), warningList(detail.warnings),
     detail.command && element('p', {class: 'brief'}, detail.command[0], ' ', element('code', {}, detail.command[1]))],
    pair(detail.changes && fasterSection(detail.changes, code.point), detail.bounds && tableSection(detail.bounds)),
    detail.tables?.map(tableSection),
    code?.node,
    pair(detail.sizes && sizePlot(detail.sizes), detail.roofline && rooflinePlot(detail.roofline)),
    detail.timeline !== undefined && timelineSection(detail.timeline, instructions),
  ];
}

// Two versions of a region. One may be null.
function sideBySide(sides) {
  const instructions = sides.map((side) => side?.code && instructionsOf(side.code));
  const bothHaveCode = instructions.every(Boolean);
  if (bothHaveCode) markChanges(...instructions);
  // What changed in the code is the news here, so it follows the answer at once.
  const codeFirst = ([top, changes, tables, code, ...rest]) => [top, code, changes, tables, ...rest];
  const parts = sides.map((side, at) =>
    (side ? codeFirst(partsOf(side, instructions[at])) : [footnote('No counterpart.')]));
  const height = Math.max(...parts.map(({length}) => length));
  return [
    element('div', {class: 'sides', style: `--parts:${height + 1}`}, parts.map((own, at) =>
      element('div', {class: ['before', 'after'][at]}, element('h3', {class: 'version'}, head.versions[at]),
              own.map((part) => element('div', {}, part))))),
    bothHaveCode && footnote('A stripe marks an instruction that the other version lacks.'),
  ];
}

function overview() {
  return (head.summary.length > 0 || head.tables.length > 0) && element('div', {class: 'overview'},
      head.summary.map((text) => element('p', {}, text)),
      head.tables.map((table, at) => onDemand(`table${at}`, table.title, tableSection({...table, title: ''}))));
}

// Of a large input, most loops have only their row.
function briefDetail({name, whole, where, cells: [, cycles, limit], option}) {
  return {
    figure: cycles.replace(/^[≥≈]/, ''), title: name, whole, where: [where], cause: limit && `bound by ${limit}`,
    unit: `cycles/iteration${{'≥': ' + calls', '≈': ', with warnings'}[cycles[0]] ?? ''}`,
    command: ['This input is large, so only its slowest loops are explained. For this one, run takt again with', option],
  };
}

async function openRow(row, doubt) {
  byId('detail').ariaBusy = true;
  view.open = row;
  revealInList(row);
  const detail = row && (row.option ? briefDetail(row) : await readDetail(row.detail));
  if (view.open !== row) return;
  const main = refill(byId('detail'), overview(), warningList(doubt ? [doubt] : []),
      detail && [partsOf(detail), detail.sides?.map(sideBySide)], warningList(head.warnings),
      element('dl', {class: 'terms'}, head.terms.map(([term, meaning]) =>
        element('div', {}, element('dt', {}, term), element('dd', {}, meaning)))));
  main.scrollTop = 0;
  main.ariaBusy = false;
}
