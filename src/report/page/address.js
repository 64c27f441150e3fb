
// The address holds the open entry, the filter and the order. It names a loop by what a rebuild
// is likely to keep: its function, its instructions, its source line and its offset.

const view = {filter: '', sort: '', shown: new Set(), open: null};

const isTwin = (a, b) => a.name === b.name && a.where === b.where && a.code === b.code;

function addressOf(row) {
  const twins = row ? rows.filter((other) => isTwin(row, other)).indexOf(row) : 0;
  const fields = {loop: row?.name, at: row?.where, code: row?.code, n: twins, filter: view.filter,
                  sort: view.sort, show: [...view.shown].join()};
  return '#' + new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
}

// Gives {row, doubt}; neither if the address names no entry.
function linkedRow(fields) {
  const [name, where, code] = ['loop', 'at', 'code'].map((field) => fields.get(field) ?? '');
  if (!name) return {};
  const twin = rows.filter((row) => isTwin(row, {name, where, code}))[fields.get('n') ?? 0];
  if (twin) return {row: twin};

  const wanted = functionOf(name);
  const likeness = (row) => 4 * (row.code === code) + 2 * (row.where === where) + (row.name === name);
  const sameCode = code ? rows.filter((row) => row.code === code) : [];
  // A function without a symbol is named by its address, which a rebuild changes.
  const [row] = wanted.startsWith('sub_') && sameCode.length === 1 ? sameCode :
      rows.filter((one) => one.name.startsWith(wanted) && functionOf(one.name) === wanted)
          .sort((a, b) => likeness(b) - likeness(a));
  const linked = `the link is to ${withoutArguments(name)}`;
  if (!row) return {doubt: `${linked}, which this page does not have.`};
  return {row, doubt: code && row.code !== code && `${linked}, whose code has changed. This is the likest now.`};
}

// Browsers refuse a page that changes its address too often, as a held key can make it.
function saveView(method = 'replaceState') {
  const scrolled = {list: byId('list').scrollTop, detail: byId('detail').scrollTop, page: scrollY};
  try {
    history[method](scrolled, '', addressOf(view.open));
  } catch {
    saveViewSoon();
  }
}

let pendingSave = 0;
function saveViewSoon() {
  clearTimeout(pendingSave);
  pendingSave = setTimeout(saveView, 150);
}

async function restoreView() {
  clearTimeout(pendingSave);
  const fields = new URLSearchParams(location.hash.slice(1));
  const scrolled = history.state;
  byId('filter').value = view.filter = fields.get('filter') ?? '';
  view.sort = fields.get('sort') ?? '';
  view.shown = new Set(fields.get('show')?.split(','));
  arrangeList();
  const {row, doubt} = linkedRow(fields);
  const first = view.filter || view.sort ? listed[0] : rows.find(({index}) => index === head.first);
  await openRow(row ?? (doubt ? null : first), doubt);
  if (!scrolled) return;
  byId('list').scrollTop = scrolled.list;
  byId('detail').scrollTop = scrolled.detail;
  scrollTo(0, scrolled.page);
  drawList();
}

// A part of the detail that is folded until it is asked for, and then stays open.
const onDemand = (name, title, ...children) => element('details', {
  class: 'demand', open: view.shown.has(name),
  toggle: ({target}) => {
    if (target.open === view.shown.has(name)) return;
    view.shown[target.open ? 'add' : 'delete'](name);
    saveView();
  },
}, element('summary', {}, title), children);
