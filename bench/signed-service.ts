import { catalog } from '../src/app/catalog.js';
import { startService } from '../src/app/service.js';
import { loadConfig } from '../src/config/load.js';
import { createLogger } from '../src/config/logger.js';
import { download } from '../src/sources/aws/download.js';
import { awsSource, awsSourceWith } from '../src/sources/aws/index.js';

// node signed-service.js CONFIG URL: `sexton serve --role intake`, but with SNS's certificate from that URL.

const [configFile = '', certificateUrl = ''] = process.argv.slice(2);

const aws = awsSourceWith({
  fetchCertificate: () => download(certificateUrl),
  confirmSubscription: () => Promise.reject(new Error('the benchmark subscribes to nothing')),
});
const sources = catalog.sources.map((kind) => (kind.type === awsSource.type ? aws : kind));
const config = loadConfig(configFile, { ...catalog, sources });
const service = await startService(config, { log: createLogger(config), role: 'intake' });

process.once('SIGTERM', () => service.stop().finally(() => process.exit()));
