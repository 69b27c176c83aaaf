import { formatEndpoint } from '../model/addresses.js';
import { messageOf } from '../model/errors.js';
import { ConfigError, ConfigFile, DEFAULT_CONFIG, type Environment } from './file.js';
import { DEFAULT_LISTEN, parseListen } from './listen.js';

/** Where a running sexton is, for the commands that talk to it. */
export interface Remote {
  url: string;
  token: string;
}

const ANY_ADDRESS: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

/**
 * From `--config` if it was given, else from SEXTON_URL and SEXTON_TOKEN, else from ./sexton.yaml.
 * Only two keys of the file are read, so an operator needs none of the service's other secrets.
 */
export function findRemote(configPath: string | undefined, environment: Environment = process.env): Remote {
  const { SEXTON_URL: url, SEXTON_TOKEN: token } = environment;
  if (configPath === undefined && url) {
    if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
      throw new ConfigError([`SEXTON_URL must be a URL such as http://${DEFAULT_LISTEN}`]);
    }
    if (!token)
      throw new ConfigError(["SEXTON_URL is set, so SEXTON_TOKEN must be too, to the service's adminToken"]);
    return { url: url.replace(/\/+$/, ''), token };
  }

  const file = new ConfigFile(configPath ?? DEFAULT_CONFIG, environment);
  const { listen = DEFAULT_LISTEN, adminToken } = file.values(['listen', 'adminToken']);
  const remote = { url: '', token: String(adminToken ?? '') };
  if (!remote.token) file.complain(['adminToken'], 'is missing, and the commands need it');
  try {
    const { host, port } = parseListen(String(listen));
    remote.url = `http://${formatEndpoint({ host: ANY_ADDRESS[host] ?? host, port })}`;
  } catch (error) {
    file.complain(['listen'], messageOf(error));
  }
  file.throwIfFlawed();
  return remote;
}
