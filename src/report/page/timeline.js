
// The timeline: a bar for each executed instruction, and what it waited for.

const phases = [
  ['waiting', 'not yet ready'],
  ['ready', 'waits for a port'],
  ['executing', 'executes'],
  ['done', 'waits to retire'],
];

function timelineRuler(cycles) {
  const step = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((size) => cycles / size <= 16) ??
               1000 * Math.ceil(cycles / 16000);
  return Array.from({length: Math.ceil(cycles / step)}, (_, index) =>
    element('span', {class: 'tick', style: `left:${100 * index * step / cycles}%`}, index * step));
}

function timelineSection(table, instructions) {
  const executions = cellsOf(table).map((cells) =>
    ({cycles: cells.slice(0, 5).map(Number), producer: cells[5], waits: cells[6]}));
  if (executions.length === 0) {
    return onDemand('timeline', 'Timeline', footnote('This region is too long to draw. Run takt with --timeline.'));
  }
  const size = instructions.length;
  const length = executions.at(-1).cycles[4] + 1;
  const label = (row) => `[${Math.floor(row / size)},${row % size}]`;
  const text = (row) => instructions[row % size].text.slice(0, 120);
  const status = element('p', {class: 'status', 'aria-live': 'polite'},
      'Point at an instruction, or move to it with the arrow keys, to see what it waited for.');

  function select(row) {
    const {cycles: [dispatched, , issued, executed, retired], producer, waits} = executions[row];
    markOnly(body, 'selected', [lines[row]]);
    markOnly(body, 'producer', [lines[producer]]);
    const isHeld = executions[row - 1]?.cycles[4] > executed + 1;
    const delay = issued > dispatched + 1 ? `, as the scheduler takes ${issued - dispatched} cycles` : '';
    refill(status, element('code', {}, `${label(row)} ${text(row)}`),
           waits ? [' waited for ', element('b', {}, waits), '.'] : ` started as soon as it could${delay}.`,
           ` It is dispatched in cycle ${dispatched}, starts in ${issued} and retires in ${retired}`,
           isHeld ? ', after those before it.' : '.');
  }

  const bars = ({cycles}) => phases.map(([phase], index) => {
    const [start, end] = cycles.slice(index);
    return end > start && element('i', {
      class: phase, style: `left:${100 * start / length}%;width:${100 * (end - start) / length}%`});
  });
  const lines = executions.map((execution, row) =>
    element('div', {class: classes('execution', row % size === 0 && 'first')},
            element('code', {}, element('span', {class: 'faint'}, label(row)), ' ', text(row)),
            element('span', {class: 'track'}, bars(execution))));
  const body = selectable(element('div', {class: 'executions'}, lines), lines, select);

  return onDemand('timeline', 'Timeline',
      element('p', {class: 'legend'},
              phases.map(([phase, meaning]) => element('span', {}, element('i', {class: phase}), meaning)),
              element('span', {class: 'faint'}, 'The first iterations, on an empty core.')),
      element('div', {class: 'execution ruler'}, element('span', {class: 'faint'}, 'cycle'),
              element('span', {class: 'track'}, timelineRuler(length))),
      body, status);
}
