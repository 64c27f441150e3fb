
// Templates give names that fill a screen. These keep what tells one from another.

const longestWholeName = 44;

// With "…" for what is between brackets. A name that starts with one, as Rust's do, keeps that level.
function withoutArguments(name) {
  if (name.length <= longestWholeName) return name;
  let [text, depth, kept] = ['', 0, 0];
  for (const [token] of name.matchAll(/operator ?(?:<=>|<<(?!\w)=?|<=?|>>?=?|->\*?|\(\))|\(anonymous namespace\)|->|\w+|[^]/g)) {
    const opens = token === '<' || token === '(';
    if (opens && text === '') kept = 1;
    if (token === '>' || token === ')') --depth;
    if (depth <= kept) text += token;
    if (opens && depth++ === kept) text += '…';
    if (depth === 0) kept = 0;
  }
  return depth === 0 ? text : name;
}

// The same for the names in a sentence, whose round brackets stay.
function withoutTemplates(sentence) {
  const shorter = sentence.replace(/(?<=\w)<[^<>]*>/g, '\0');
  return shorter === sentence ? sentence.replaceAll('\0', '<…>') : withoutTemplates(shorter);
}

const functionOf = (name) => name.replace(/\+0x[0-9a-f]+$/, '');

// As [scope, name, offset]: the scope is the first to give way.
function nameParts(name) {
  const whole = functionOf(name);
  const short = withoutArguments(whole);
  const scope = short.match(/^.*::/)?.[0] ?? '';
  return [scope, short.slice(scope.length), name.slice(whole.length)];
}

// The part of `name` at which it parts from the likest of `others`. Empty if all are the same.
function difference(name, others) {
  let shared = -1;
  for (const other of others) {
    if (other === name) continue;
    let at = 0;
    while (name[at] === other[at]) ++at;
    shared = Math.max(shared, at);
  }
  if (shared < 0) return '';
  while (/\w/.test(name[shared - 1] ?? '')) --shared;
  return `…${name.slice(shared, shared + 60)}`;
}
