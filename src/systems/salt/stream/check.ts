import type { Finding } from '../../../contracts/finding.js';
import { messageOf } from '../../../model/errors.js';
import { SetupError } from '../../setup.js';
import type { SaltApi } from '../api.js';
import { Stream, type StreamSettings, transportsOf } from './stream.js';
import type { Transport } from './transports.js';

const NAMES: Record<Transport, string> = { websocket: 'the websocket', sse: 'server-sent events' };

const FIXES: Record<Transport, string> = {
  websocket:
    "set `transport: sse`; the websocket needs ws4py, and can stay silent under rest_cherrypy's own TLS",
  sse: 'check that salt-master and salt-api run, and that no proxy buffers or blocks /events',
};

/** Says by which transport a heartbeat comes through. */
export async function checkStream(api: SaltApi, settings: StreamSettings): Promise<Finding[]> {
  const failures: { message: string; fix: string }[] = [];
  for (const transport of transportsOf(settings)) {
    const stream = new Stream(api, settings, { prefixes: [], onEvent() {} });
    try {
      await stream.open(transport);
      const warnings = failures.map((failure) => ({ level: 'warning' as const, ...failure }));
      return [...warnings, { level: 'ok', message: `the bus is heard through ${NAMES[transport]}` }];
    } catch (error) {
      if (error instanceof SetupError) return [{ level: 'error', message: error.problem, fix: error.fix }];
      const message = `the bus is not heard through ${NAMES[transport]}: ${messageOf(error)}`;
      failures.push({ message, fix: FIXES[transport] });
    } finally {
      stream.close();
    }
  }
  return failures.map((failure) => ({ level: 'error', ...failure }));
}
