import type { Command } from 'commander';
import type { EntryReport, FindReport, FoundHost, Holding } from '../engine/look/find.js';
import { EXIT } from './exit.js';
import { alignColumns, indent, machineLine } from './render.js';
import { Session } from './session.js';
import { askOrRunAlone } from './standalone.js';

const LIFE: Record<FoundHost['life'], string> = {
  alive: 'it shows life',
  silent: 'it shows no life',
  unknown: 'nothing tells whether it lives',
};

export function find(program: Command): void {
  program
    .command('find')
    .description('what every system holds for a host now, and whether it shows life; it changes nothing')
    .argument('<name|address|id>', 'a host, an address or an instance id')
    .action(async (q: string, _options: unknown, command: Command) => {
      const session = new Session(command);
      const report = await askOrRunAlone(session, {
        service: (client) => client.call('GET /find', { q }),
        standalone: (standalone) => standalone.find(q),
      });
      const unread = unreadIn(report);
      session.print(report, () => describeReport(report, unread));
      if (unread.length > 0) process.exitCode = EXIT.failed;
    });
}

function unreadIn({ hosts, unsearched }: FindReport): string[] {
  const parts = hosts.flatMap(({ holdings, witnesses }) => [
    ...holdings.filter(({ error }) => error !== null).map(({ system }) => system),
    ...witnesses.filter(({ answer }) => answer === 'unreached').map(({ system }) => system),
  ]);
  return [...new Set([...parts, ...unsearched.filter(({ isFault }) => isFault).map(({ system }) => system)])];
}

function describeReport({ query, hosts, total, unsearched }: FindReport, unread: string[]): string[] {
  const notes = [
    hosts.length === 0 && `No host was found for ${query}.`,
    total > hosts.length && `These are the first ${hosts.length} of ${total} hosts.`,
    ...unsearched.map(
      ({ system, handler, reason }) => `Not searched by address or id: ${handler ?? system} (${reason})`,
    ),
    unread.length > 0 && `This is incomplete: ${unread.join(' and ')} could not be read.`,
  ].filter((note) => note !== false);
  const paragraphs = [...hosts.map(describeHost), notes].filter((lines) => lines.length > 0);
  return paragraphs.flatMap((lines, index) => (index > 0 ? ['', ...lines] : lines));
}

function describeHost({ name, life, witnesses, holdings, machines, open }: FoundHost): string[] {
  const inLedger = machines.length > 0 ? machines.map(machineLine) : ['no machine'];
  const sections: [label: string, lines: string[]][] = [
    ['life', witnesses.map(({ reason }) => reason)],
    ...holdings.map((holding): [string, string[]] => [
      holding.handler ?? holding.system,
      describeHolding(holding),
    ]),
    ['ledger', open ? [...inLedger, `it has ${open} work: see "sexton show ${name}"`] : inLedger],
  ];
  const rows = sections.flatMap(([label, lines]) =>
    lines.map((line, index) => [index === 0 ? label : '', line]),
  );
  return [`${name}: ${LIFE[life]}`, ...indent(alignColumns(rows))];
}

function describeHolding({ system, entries, error, blindSpot }: Holding): string[] {
  if (entries === null) return [`${system} cannot be read: ${error}`];
  const lines = [...entries.map(describeEntry), ...(blindSpot ? [`note: ${blindSpot}`] : [])];
  return entries.length > 0 ? lines : ['nothing', ...lines];
}

function describeEntry({ summary, instanceId, addresses, activeAt }: EntryReport): string {
  const facts = [instanceId, ...addresses, activeAt && `active at ${activeAt}`];
  const more = facts.filter((fact) => fact && !summary.split(' ').includes(fact));
  return more.length > 0 ? `${summary} (${more.join(', ')})` : summary;
}
