
// The start of the page.

// A browser may deny storage to a file; the theme then lasts only until the next load.
function storedTheme(theme) {
  try {
    return theme ? sessionStorage.setItem('takt-theme', theme) : sessionStorage.getItem('takt-theme');
  } catch {
    return null;
  }
}

function startTheme() {
  const {dataset} = document.documentElement;
  const system = matchMedia('(prefers-color-scheme: dark)');
  const set = (theme) => {
    dataset.theme = theme ?? (system.matches ? 'dark' : 'light');
    refill(byId('theme'), dataset.theme === 'dark' ? 'Light' : 'Dark');
  };
  set(storedTheme());
  system.addEventListener('change', () => set());
  byId('theme').addEventListener('click', () => {
    set(dataset.theme === 'dark' ? 'light' : 'dark');
    storedTheme(dataset.theme);
  });
}

async function start() {
  document.title = `${printable(head.title)} · takt`;
  refill(byId('title'), head.title);
  refill(byId('about'), head.about);
  startTheme();
  rows = await readRows();
  linkRows();
  startList();
  addEventListener('keydown', (event) => {
    if (event.key === 'Escape' && event.target !== byId('filter')) byId('list').focus();
    if (event.key !== '/' || event.target === byId('filter')) return;
    event.preventDefault();
    byId('filter').select();
    byId('filter').focus();
  });
  history.scrollRestoration = 'manual';
  addEventListener('popstate', restoreView);
  byId('list').focus({preventScroll: true});
  await restoreView();
  // With nothing open, the address is a link that failed, which is left as it is.
  addEventListener('scroll', () => view.open && saveViewSoon(), true);
}

const started = start().catch((error) => {
  const warning = `this browser cannot show the page, or the file is damaged: ${error}`;
  refill(byId('detail'), warningList([warning])).ariaBusy = false;
});
