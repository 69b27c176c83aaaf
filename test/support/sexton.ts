import { onTestFinished } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { startService } from '../../src/app/service.js';
import { loadConfig, type TypeCatalog } from '../../src/config/load.js';
import { createLogger } from '../../src/config/logger.js';
import { apiAt } from './api.js';
import { scratchFolder, writeConfig } from './config.js';

/** The whole service in this process, on its own real Redis, with a clock that the test can move on. */
export async function startSexton(settings: object = {}, types: TypeCatalog = catalog) {
  const folder = scratchFolder();
  const logs: string[] = [];
  let ahead = 0;
  const now = () => Date.now() + ahead;

  const write = (changes: object) =>
    writeConfig(folder, { log: { format: 'json' }, ...settings, ...changes });

  function start(changes: object) {
    const path = write(changes);
    const config = loadConfig(path, types);
    const log = createLogger(config, { write: (line) => logs.push(line) });
    return startService(config, { log, now, readConfig: () => loadConfig(path, types) });
  }

  let service = await start({});
  onTestFinished(() => service.stop());

  return {
    ...apiAt(() => service.url),
    url: () => service.url,
    folder,
    logs,
    now,
    advance(milliseconds: number) {
      ahead += milliseconds;
    },
    /** Reloads, with these settings changed. */
    reload(changes: object = {}) {
      write(changes);
      return service.reload();
    },
    /** Stops and starts again on the same data, with these settings changed. */
    async restart(changes: object = {}) {
      await service.stop();
      service = await start(changes);
    },
  };
}
