import { CsvError, type Options, parse } from 'csv-parse/sync';
import type { LivingMachine } from '../../contracts/inventory.js';
import { InputError, quote } from '../../model/errors.js';
import { inField } from '../../model/text.js';
import { type Reading, readEntry, readWord } from './entry.js';
import { isFilled, plainKey, roleOf } from './fields.js';

const DELIMITERS = [',', ';', '\t'];
const LOWEST_HEADER = 20;

/** Alone on a line, these are likelier a machine's name than a header. */
const COULD_BE_NAMES = ['server', 'machine', 'computer', 'node', 'vm', 'instance'];

interface Header {
  /** Counted from 0. */
  index: number;
  delimiter: string;
  columns: string[];
}

/** CSV or TSV with a header, or a plain list. No row is skipped that could be a machine. */
export function readTable(text: string, reading: Reading): LivingMachine[] {
  const lines = text.split(/\r\n?|\n/);
  const header = findHeader(lines);
  if (!header) return readPlainList(lines, reading);

  for (const [index, line] of lines.slice(0, header.index).entries()) {
    if (couldBeMachine(cellsOf(line, header.delimiter), header, reading)) {
      throw new InputError(`line ${index + 1}: ${quote(line)} looks like a machine, but is above the header`);
    }
  }
  const body = lines.map((line, index) => (index > header.index ? line : ''));
  const isListOfNames = header.columns.length === 1 && roleOf(header.columns.join()) === 'name';
  return isListOfNames ? readPlainList(body, reading) : readRows(body.join('\n'), header, reading);
}

function readPlainList(lines: string[], reading: Reading): LivingMachine[] {
  return lines.flatMap((line, index) => {
    const word = line
      .replace(/(^|\s)#.*/, '')
      .trim()
      // A spreadsheet pads a row with empty cells.
      .replace(/(?<![,;\s])[,;\s]+$/, '')
      .replace(/^"(.*)"$/, '$1');
    if (word === '') return [];
    return inField(`line ${index + 1}`, () => {
      if (!/[,;\t]/.test(word)) return readWord(word, reading);
      throw new InputError('it has several cells, but no header above it has a column such as "name"');
    });
  });
}

function readRows(body: string, header: Header, reading: Reading): LivingMachine[] {
  const machines: LivingMachine[] = [];
  let lastLine = header.index + 1;

  function take(cells: string[], { lines }: { lines: number }): undefined {
    const isHeaderAgain = header.columns.every((column, index) => column === cells[index]);
    if (cells.some(Boolean) && !isHeaderAgain) {
      machines.push(inField(`line ${lines}`, () => readRow(cells, header, reading)));
    }
    lastLine = lines;
  }

  try {
    // The parser builds an error, stack and all, for each row whose width differs from the first one's.
    parse(body, { ...dialect(header.delimiter), from_line: header.index + 2, on_record: take });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new InputError(`line ${lastLine + 1}: a quoted cell is malformed, or the file was cut short`);
  }
  return machines;
}

function readRow(cells: string[], { columns }: Header, reading: Reading): LivingMachine {
  if (cells.length < columns.length || cells.slice(columns.length).some(Boolean)) {
    throw new InputError(`the header has ${columns.length} cells, and this row has ${cells.length}`);
  }
  const entry = new Map<string, string>();
  for (const [index, column] of columns.entries()) {
    const [key, cell] = [plainKey(column), cells[index]];
    if (!isFilled(cell)) continue;
    // Of columns with one header, all addresses count, and otherwise the first.
    if (!entry.has(key)) entry.set(key, `${cell}`);
    else if (roleOf(key) === 'addresses') entry.set(key, `${entry.get(key)} ${cell}`);
  }
  return readEntry(Object.fromEntries(entry), reading);
}

/** The line that names the most known columns, since a title may hold one of those words too. */
function findHeader(lines: string[]): Header | undefined {
  const known = ({ columns }: Header): number => columns.filter(roleOf).length;
  return lines
    .slice(0, LOWEST_HEADER)
    .flatMap((line, index) =>
      DELIMITERS.map((delimiter) => ({ index, delimiter, columns: cellsOf(line, delimiter) })),
    )
    .filter(({ columns }) => canBeHeader(columns))
    .sort((a, b) => known(b) - known(a) || b.columns.length - a.columns.length)[0];
}

function canBeHeader(cells: string[]): boolean {
  const [first = ''] = cells;
  // With a dot, or "-" and no other column, it may be a host such as dns.name or server-name.
  if (cells.length === 1 && (/[.#-]/.test(first) || COULD_BE_NAMES.includes(plainKey(first)))) return false;
  return cells.map(roleOf).some((role) => role === 'name' || role === 'instanceId');
}

/** Sorting a file, or joining two, leaves rows above the header. One capitalised word is a title. */
function couldBeMachine(cells: string[], header: Header, reading: Reading): boolean {
  if (/^[A-Z][A-Za-z]*$/.test(cells.filter(Boolean).join())) return false;
  try {
    readRow(cells, header, reading);
    return true;
  } catch {
    return false;
  }
}

/** None, if the line cannot be read with this delimiter. */
function cellsOf(line: string, delimiter: string): string[] {
  try {
    return parse(line, dialect(delimiter))[0] ?? [];
  } catch {
    return [];
  }
}

function dialect(delimiter: string): Options {
  return { delimiter, record_delimiter: '\n', trim: true, relax_column_count: true, relax_quotes: true };
}
