// Find what was typed among `words`, which are in order of frequency.
const plain = text => text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "").replace(/[’ʼ]/g, "'");
const SLIP_COST = 3;  // a word that is one slip away ranks as one that starts so and is this much rarer
let plainWords;

// Whether at most `slips` insertions, deletions, substitutions and swaps of neighbours part them.
function isWithin(a, b, slips) {
  if (Math.abs(a.length - b.length) > slips) return false;
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  if (at === a.length || at === b.length) return true;
  const after = (i, j) => isWithin(a.slice(at + i), b.slice(at + j), slips - 1);
  return slips > 0 && (after(1, 1) || after(1, 0) || after(0, 1) || a[at] === b[at + 1] && a[at + 1] === b[at] && after(2, 2));
}

// The row of the word as typed, or else in another case or with other accents; or -1.
function rowOf(words, typed) {
  plainWords ??= words.map(plain);
  const row = words.indexOf(typed);
  return row >= 0 ? row : plainWords.indexOf(plain(typed));
}

// That word first; then those that start so or are one slip away; that hold it; two slips away.
function matching(words, typed, count) {
  const sought = plain(typed), own = rowOf(words, typed), found = [];
  plainWords.forEach((word, row) => {
    if (row === own) found.push([0, 0, row]);
    else if (word === sought) found.push([1, row, row]);
    else if (word.startsWith(sought)) found.push([2, row, row]);
    else if (sought.length > 1 && isWithin(word, sought, 1)) found.push([2, SLIP_COST * row, row]);
    else if (word.includes(sought)) found.push([3, row, row]);
    else if (own < 0 && sought.length > 4 && isWithin(word, sought, 2)) found.push([sought.startsWith(word) ? 4 : 5, row, row]);
  });
  return sought ? found.sort((a, b) => a[0] - b[0] || a[1] - b[1]).slice(0, count).map(match => match[2]) : [];
}
