import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { commandsAt, complained, printed } from '../support/commands.js';
import { startSweptWorld, web } from '../support/sweeps.js';
import { destroyed, WEB1 } from '../support/world.js';

describe('sweep and restore', () => {
  it('print a table, save and apply the plan, and undo it', async () => {
    const { sexton, populate, records } = await startSweptWorld();
    await populate([web(11), web(12)], [web(1)]);
    const before = await records();
    const run = commandsAt(sexton.url());
    const file = join(sexton.folder, 'plan.json');

    const swept = await run(`sweep --out ${file}`);
    expect(swept).toMatchObject(complained(0, 'sweep: checked 3 of 3 hosts'));
    expect(swept.stdout).toMatch(
      /web1\.example\.test +bind +remove +remove web1\S+ A 192\.0\.2\.1 +it is not in fleet/,
    );
    expect(JSON.parse(readFileSync(file, 'utf8')).ghosts).toHaveLength(2);
    expect(await run(`sweep --apply ${file} --wait`)).toMatchObject(printed(0, 'done:'));
    expect(await records()).toHaveLength(4);

    expect(await run('restore web1 --dry-run')).toMatchObject(printed(0, `would restore: ${WEB1}`));
    expect(await run('restore --since 1h --wait')).toMatchObject(printed(0, 'done: machine.restored'));
    expect(await records()).toEqual(before);
  });

  it('say which system a restore could not check for a successor', async () => {
    const { sexton, bind, inhabit } = await startSweptWorld();
    await inhabit(web(1));
    await sexton.settle(destroyed(web(1)));
    await bind.stop();

    expect(await commandsAt(sexton.url())('restore web1')).toMatchObject(
      printed(0, `not checked for a successor: ${WEB1}: dns`),
    );
  });

  it('say what is wrong, and exit non-zero', async () => {
    const { sexton } = await startSweptWorld();
    const run = commandsAt(sexton.url());

    expect(await run('sweep')).toMatchObject(complained(1, 'the inventory fleet'));
    expect(await run('sweep --apply -', '{"ghosts": 1}')).toMatchObject(complained(2, 'not a plan'));
    expect(await run('restore')).toMatchObject(complained(2, 'give a name, or --since'));
    expect(await run('restore --since yesterday')).toMatchObject(complained(2, 'since'));
    expect(await run('restore web9')).toMatchObject(printed(3, 'nothing to restore'));
  });
});
