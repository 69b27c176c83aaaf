import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

const NEW_KEY = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes';

export function openssl(folder: string, command: string) {
  execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'ignore' });
}

/** A private CA in `folder`, which issues certificates that last 30 days. */
export function authorityIn(folder: string) {
  openssl(folder, `req -x509 ${NEW_KEY} -subj /CN=authority -keyout ca.key -out ca.pem`);
  return {
    ca: join(folder, 'ca.pem'),
    /** `name` is as in subjectAltName, such as `IP:127.0.0.1`. */
    issue(file: string, name: string) {
      const extensions = `-addext subjectAltName=${name} -addext basicConstraints=CA:FALSE`;
      const files = `-CA ca.pem -CAkey ca.key -keyout ${file}.key -out ${file}.pem`;
      openssl(folder, `req -x509 ${NEW_KEY} -days 30 -subj /CN=${file} ${extensions} ${files}`);
      return { cert: join(folder, `${file}.pem`), key: join(folder, `${file}.key`) };
    },
  };
}
