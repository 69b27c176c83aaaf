import { writeFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import { InputError, messageOf } from '../model/errors.js';
import { countHosts, type Ghost, type SweepPlan } from '../model/ghosts.js';
import { count } from '../model/text.js';
import { alignColumns } from './render.js';
import { REASON, readInput, Session, type WaitOptions, waitTime, withWaitOptions } from './session.js';
import { askOrRunAlone } from './standalone.js';

interface Options extends WaitOptions {
  out?: string;
  apply?: string;
  force?: true;
  reason?: string;
}

export function sweep(program: Command): void {
  withWaitOptions(program.command('sweep'))
    .description('find what no event announced; it changes nothing, unless a saved plan is applied')
    .option('--out <plan>', 'save the plan to this file')
    .addOption(new Option('--apply <plan>', 'sweep again, and apply what is in both').conflicts('out'))
    .option('--force', 'go on though over half of what is in scope would be removed')
    .option(...REASON)
    .action(async (options: Options, command: Command) => {
      const session = new Session(command);
      await (options.apply === undefined ? plan(session, options) : apply(session, options.apply, options));
    });
}

async function plan(session: Session, { out, force }: Options): Promise<void> {
  const answer = await askOrRunAlone(session, {
    service: (client) => client.call('POST /sweeps', { force }, { onProgress }),
    standalone: (standalone) => standalone.sweep({ force, progress: onProgress }),
  });
  const { withoutService, ...found } = answer;
  if (out !== undefined) {
    await writeFile(out, `${JSON.stringify(found, null, 2)}\n`).catch((error: unknown) => {
      throw new InputError(`--out: ${messageOf(error)}`);
    });
  }
  session.print(answer, () => [
    ...describeGhosts(found.ghosts),
    summaryOf(found),
    ...nextStep(found, out, withoutService),
  ]);
}

async function apply(session: Session, file: string, options: Options): Promise<void> {
  const { force, reason } = options;
  const call = { body: await readInput(file), wait: waitTime(options), onProgress };
  const answer = await session.client.call('POST /sweeps/apply', { force, reason }, call);
  await session.conclude(answer, options);
  if (answer.dropped > 0)
    console.error(`The new sweep did not find ${count(answer.dropped, 'change')} of the plan.`);
}

function onProgress(message: string): void {
  console.error(`sweep: ${message}`);
}

/** A row for each change, with the rest of a ghost's columns on its first. */
function describeGhosts(ghosts: Ghost[]): string[] {
  if (ghosts.length === 0) return [];
  const rows = ghosts.flatMap(({ host, system, action, changes, evidence }) =>
    changes.map(({ summary }, index) =>
      index === 0 ? [host, system, action, summary, evidence] : ['', '', '', summary, ''],
    ),
  );
  return [...alignColumns([['HOST', 'SYSTEM', 'ACTION', 'WHAT', 'EVIDENCE'], ...rows]), ''];
}

function summaryOf({ entries, ghosts }: SweepPlan): string {
  const { remove, repair, report } = countHosts(ghosts);
  const found = `${count(remove, 'host')} to clean, ${repair} to repair, ${report} only reported`;
  return `${count(entries, 'entry', 'entries')} read: ${found}. Nothing was changed.`;
}

function nextStep({ ghosts }: SweepPlan, out: string | undefined, withoutService = false): string[] {
  if (ghosts.every(({ action }) => action === 'report')) return [];
  if (out === undefined) return ['Save the plan with --out, to apply it.'];
  const when = withoutService ? 'Once "sexton serve" runs, apply' : 'Apply';
  return [`${when} it with: sexton sweep --apply ${out} --wait`];
}
