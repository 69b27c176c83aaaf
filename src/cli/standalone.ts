import type { Standalone } from '../app/standalone.js';
import { NotListeningError, type ServiceClient } from './client.js';
import type { Session } from './session.js';

/** The same question, put to the service or answered here. */
interface Ways<Answer> {
  service(client: ServiceClient): Promise<Answer>;
  standalone(standalone: Standalone): Promise<Answer>;
}

/**
 * For a command that changes nothing. It does without the service only where nothing listens at the config's own
 * address. Any other fault is the service's, or the way to it, and must be seen.
 */
export async function askOrRunAlone<Answer extends object>(
  session: Session,
  ways: Ways<Answer>,
): Promise<Answer & { withoutService?: true }> {
  try {
    return await ways.service(session.client);
  } catch (error) {
    if (!(error instanceof NotListeningError && session.remote.isLocal)) throw error;
  }

  // Loaded here, as the service's libraries would slow every other command down.
  const { catalog } = await import('../app/catalog.js');
  const { loadConfig } = await import('../config/load.js');
  const { withoutService } = await import('../app/standalone.js');
  const { masker } = await import('../model/masking.js');

  console.error(`No service is running at ${session.remote.url}, so this runs without the service.`);
  const config = loadConfig(session.configPath, catalog);
  const answer = await withoutService(config, (standalone) => {
    const { ledger } = standalone;
    console.error(
      ledger
        ? `It reads the ledger in ${ledger}.`
        : 'No ledger is stored yet, so it goes by the systems alone.',
    );
    return ways.standalone(standalone);
  }).catch((error: unknown) => {
    if (error instanceof Error) error.message = masker(config.secrets, { wholeOnly: true })(error.message);
    throw error;
  });
  return { ...answer, withoutService: true };
}
