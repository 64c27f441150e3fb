
// The page's data, which report/page.h describes: lines of JSON, in parts that may be packed.

const head = JSON.parse(byId('head').textContent);

async function linesOf(part) {
  if (part.type === 'application/jsonl') return part.textContent.split('\n');
  const packed = atob(part.textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; ++at) bytes[at] = packed.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream('deflate'));
  return (await new Response(stream).text()).split('\n');
}

// A later row replaces an earlier one of the same number. The greatest weight comes first.
async function readRows() {
  const numbered = [];
  for (const lines of [...document.querySelectorAll('script.rows')].map(linesOf)) {
    for (const fields of JSON.parse(`[${await lines}]`)) {
      const [index, weight, detail, low, end, option, key, parentKey, name, whole, where, words, code, tint] = fields;
      numbered[index] = {index, weight, detail, low, end, option, key, parentKey, name, whole, where, words, code,
                         tint, cells: fields.slice(14)};
    }
  }
  return numbered.sort((a, b) => b.weight - a.weight);
}

const unpacked = {part: null, lines: null};

async function readDetail(number) {
  const part = [...document.querySelectorAll('script.details')]
      .findLast(({dataset}) => dataset.first <= number);
  if (unpacked.part !== part) Object.assign(unpacked, {part, lines: linesOf(part)});
  return JSON.parse((await unpacked.lines)[number - part.dataset.first]);
}

// A long table is one string, with tabs between its cells.
const cellsOf = (table) => (table ? table.split('\n').slice(0, -1).map((row) => row.split('\t')) : []);
