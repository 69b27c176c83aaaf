import { Command } from 'commander';
import { readVersion } from '../engine/monitoring/version.js';
import { brake } from './brake.js';
import { checkCommand } from './check.js';
import { discard, release, retry } from './decide.js';
import { emit } from './emit.js';
import { reportFailure } from './exit.js';
import { find } from './find.js';
import { held } from './held.js';
import { init, schemaCommand } from './init.js';
import { leftovers } from './leftovers.js';
import { log } from './log.js';
import { declarePartCommands } from './part-commands.js';
import { restore } from './restore.js';
import { retire } from './retire.js';
import { serve } from './serve.js';
import { show } from './show.js';
import { skip } from './skip.js';
import { pauseCommand, resumeCommand, status } from './status.js';
import { sweep } from './sweep.js';

const program = new Command('sexton')
  .description('Removes what dead machines leave behind, and reads it back.')
  .option('-c, --config <file>', 'the config file (default: ./sexton.yaml)')
  .option('--json', 'print JSON')
  .version(readVersion())
  // Its errors are printed with all others, so that --json has them too.
  .configureOutput({ outputError: () => {} })
  .configureHelp({ showGlobalOptions: true })
  .addHelpText(
    'after',
    `
SEXTON_URL and SEXTON_TOKEN stand in for a config on another machine.
SEXTON_TOKEN_FILE reads the token from a file, and SEXTON_CA trusts a private CA.

Exit codes: 0 done (without --wait: stored), 1 failed, 2 usage or config,
3 partial, planned, held, unresolved or skipped, 4 still pending.`,
  )
  .exitOverride();

for (const declare of [
  init,
  checkCommand,
  schemaCommand,
  serve,
  emit,
  find,
  retire,
  show,
  log,
  status,
  held,
  leftovers,
  release,
  discard,
  retry,
  skip,
  brake,
  pauseCommand,
  resumeCommand,
  sweep,
  restore,
]) {
  await declare(program);
}
await declarePartCommands(program);

// `sexton held | head` is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = reportFailure(error, process.argv.includes('--json'));
}

// A module's timer, or a call to a system that hangs, would keep the process alive. An exit drops what a pipe has not taken.
for (const stream of [process.stdout, process.stderr])
  await new Promise((flushed) => stream.write('', flushed));
process.exit();
