
// Source and assembly side by side, with the heat map of port pressure and the chains.

const rowHeight = 24;
const laneWidth = 20;
const instructionsPerPage = 500;
const harmlessNotes = ['fused', 'zero idiom', 'eliminated', 'taken', 'renamed load'];

// A profile may know a culprit, which then takes all the blame.
function instructionsOf({instructions, lines, culprit: [culprit, fault] = []}) {
  return cellsOf(instructions).map(([place, text, uops, latency, marks, notes, source, origin, ...heat], index) => ({
    place, text, uops, latency, origin, heat, source: lines[source], critical: marks.includes('c'),
    notes: [...notes.split(', '), index === culprit && fault].filter(Boolean),
    blamed: fault ? index === culprit : marks.includes('b'),
  }));
}

// A lane for each chain: down through its instructions, and back up to a later iteration.
function drawChain(chain, index, x) {
  const y = (row) => (row + 0.5) * rowHeight;
  const links = chain.links.map(([from, to, distance, text]) => {
    const tip = shape('title', {}, text);
    const dashed = text.startsWith('memory') ? ' memory' : '';
    if (distance === 0) return shape('path', {class: dashed, d: `M${x} ${y(from)}V${y(to)}`}, tip);
    const [left, start, end] = [x - 10, y(from) + 9, y(to) - 9];
    return [
      shape('path', {class: 'back' + dashed,
                     d: `M${x} ${y(from)}V${start}H${left}V${end}H${x}V${y(to)}`}, tip),
      shape('path', {class: 'arrow', d: `M${left - 3.5} ${(start + end) / 2 + 3}h7l-3.5 -7z`}),
    ];
  });
  const stops = chain.links.map(([from]) => shape('circle', {cx: x, cy: y(from), r: 4}));
  return shape('g', {class: `chain chain-${index}`}, links, stops);
}

function drawChains(chains, rows) {
  const width = chains.length * laneWidth + 4;
  return shape('svg', {width, height: rows * rowHeight, 'aria-hidden': true},
               chains.map((chain, index) => drawChain(chain, index, width - 8 - index * laneWidth)));
}

// A cell for each group of ports that the loop uses alike. A port busy for `full` cycles is hottest.
const heatCells = (cells, full) => cells.map((cycles) => {
  const heat = Math.min(1, cycles / full);
  return element('td', {class: classes('heat', heat > 0.75 && 'hot'), title: cycles,
                        style: cycles && `--heat:${0.1 + 0.9 * heat}`}, element('span', {}, cycles));
});

const baseName = (file) => file.split(/[\\/]/).pop();

function instructionRow(instruction, before, fullHeat, lineName) {
  const {source} = instruction;
  const [, mnemonic, operands] = instruction.text.match(/^(\S*)\s*([^]*)$/);
  return element('tr', {class: classes(instruction.blamed && 'blamed', instruction.changed && 'changed')},
      element('td', {class: 'number faint'}, instruction.place),
      element('td', {class: 'lanes'}),
      element('td', {class: 'code', title: `${instruction.text}: ${instruction.origin}`},
              element('b', {}, mnemonic), ' ',
              element('span', {class: 'operands'}, /::|\w</.test(operands) ? withoutArguments(operands) : operands),
              instruction.notes.map((note) =>
                element('span', {class: classes('tag', !harmlessNotes.includes(note) && 'costly')}, note))),
      element('td', {class: 'source faint'}, source !== before?.source && source && lineName(source)),
      element('td', {class: 'number'}, instruction.uops),
      element('td', {class: classes('number', instruction.critical && 'critical')}, instruction.latency),
      heatCells(instruction.heat, fullHeat));
}

function instructionTable(code, instructions, count, lineName) {
  const shown = instructions.slice(0, count);
  const title = (text, kind) => element('th', {scope: 'col', class: kind}, element('span', {}, text));
  // In a long loop each instruction has a small share, which would be too pale to see.
  const heaviest = instructions.reduce((most, {heat}) => Math.max(most, ...heat), 0);
  const fullHeat = Math.min(code.cycles, 2.5 * heaviest);
  const lines = shown.map((one, index) => instructionRow(one, shown[index - 1], fullHeat, lineName));
  const drawing = drawChains(code.chains, shown.length);
  fill(lines[0].cells[1], {style: `min-width:${drawing.getAttribute('width')}px`}, [drawing]);
  const [uops, latency, ...heat] = code.total;
  return element('table', {class: 'instructions'},
      element('thead', {}, element('tr', {},
          title(code.place, 'number'), title('', 'lanes'), title('instruction', 'code'),
          title(shown.some((one) => one.source && lineName(one.source)) && 'source', 'source'),
          title('uops', 'number'), title('latency', 'number'), code.ports.map((name) => title(name, 'heat')))),
      element('tbody', {}, lines),
      element('tfoot', {}, element('tr', {},
          element('td', {colspan: 2}), element('td', {colspan: 2}, 'all'),
          element('td', {class: 'number'}, uops), element('td', {class: 'number critical'}, latency),
          heatCells(heat, code.cycles))));
}

// The lines of each file, less the indentation that they share. Each line gets its `node`.
function sourcePane(code, lines, instructions) {
  const used = new Set(instructions.map(({source}) => source));
  const blamed = new Set(instructions.filter((one) => one.blamed).map(({source}) => source));
  return element('div', {class: 'sources'}, code.files.map((file, index) => {
    const own = lines.filter((line) => line.file === index);
    const margin = own.reduce((least, {text, indent}) => (text ? Math.min(least, indent) : least), Infinity);
    return own.length > 0 && [element('h4', {title: file}, baseName(file)), own.map((line, at) =>
      line.node = element('div', {class: classes('line', !used.has(line) && 'faint', blamed.has(line) && 'blamed',
                                                 at > 0 && own[at - 1].line + 1 < line.line && 'gap')},
          element('span', {class: 'number faint'}, line.line),
          element('code', {style: `--indent:${Math.min(line.indent - margin, 16)}ch`}, line.text)))];
  }));
}

// Where the ports do not fit, their cells keep only their colour.
function fitPorts(box) {
  box.classList.remove('tight');
  box.classList.toggle('tight', box.scrollWidth > box.clientWidth);
}

// Its `point` marks some instructions, and their lines of source.
function codeSection(code, instructions) {
  const readable = code.lines.filter(({text}) => text !== undefined);
  const pane = readable.length > 0 && sourcePane(code, readable, instructions);
  const inOneFile = readable.every(({file}) => file === readable[0].file);
  // Of a compiled source file, the first column has the line already.
  const isPlaced = instructions.every(({source, place}) => !source || String(source.line) === place);
  const lineName = ({file, line, node}) =>
    (node && inOneFile ? !isPlaced && line : `${baseName(code.files[file])}:${line}`);
  const assembly = element('div', {class: 'scroll'});
  const box = element('div', {class: classes('code-panes', pane && 'with-source')}, pane, assembly);

  const point = (indices) => markOnly(box, 'pointed', indices.flatMap((index) =>
    [assembly.querySelector('tbody').rows[index], instructions[index].source?.node]));
  const draw = (count) => {
    const table = instructionTable(code, instructions, count, lineName);
    refill(assembly, selectable(table, [...table.tBodies[0].rows], (index) => point([index])),
           count < instructions.length && element('button', {type: 'button', click: () => draw(count * 4)},
                                                  `Show more of the ${instructions.length} instructions`));
  };
  draw(instructionsPerPage);
  new ResizeObserver(() => requestAnimationFrame(() => fitPorts(assembly))).observe(assembly);
  if (pane) {
    selectable(pane, readable.map(({node}) => node), (at) =>
      point(instructions.flatMap(({source}, index) => (source === readable[at] ? index : []))));
  }

  const node = section(`${pane ? 'Source and instructions' : 'Instructions'}${code.outer ? ', without the inner loops' : ''}`, box,
      element('ul', {class: 'chains'}, code.chains.map(({name, cycles, text}, index) =>
        element('li', {class: `chain-${index}`}, element('b', {}, name), ` ${cycles} cycles: ${text}`))),
      footnote('Shaded rows are the bottleneck. Underlined latencies are the critical path of one ',
               'iteration. Under ports are the busy cycles of each.',
               code.lines.length > 0 && !pane && ' Source text is read only from folders named with --source.'));
  return {node, point};
}
