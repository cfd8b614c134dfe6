import { dirname, join } from 'node:path';
import { kafkaJava } from './kafka.ts';
import { runProgram } from '../../electron/sandbox/programs.ts';

export const STORE_PASSWORD = 'store-pass';
export const KEY_PASSWORD = 'key-pass';

/** Runs keytool once for each argument. One JVM for all saves a second each. */
const KEYTOOL = `public class Keytool {
  public static void main(String[] lines) throws Exception {
    var main = Class.forName("sun.security.tools.keytool.Main").getMethod("main", String[].class);
    for (var line : lines) {
      if (line.equals("legacy")) {
        // What Java 8 writes.
        System.setProperty("keystore.pkcs12.legacy", "");
      } else main.invoke(null, (Object) line.split(" "));
    }
  }
}`;

/**
 * Has keytool write stores beside an authority of `makeCertificates`, and gives the path of each by its name.
 *
 * - `trust.jks`, `trust.p12` and `trust-java8.p12` hold the authority, and `pinned.jks` only the server's certificate.
 * - `client.jks`, `client.p12` and `client-java8.p12` hold the key `viewer`, from an intermediate authority.
 * - `several.jks` and `several.p12` also hold `stranger`, an EC key that nobody trusts, and the authorities' keys.
 * - Only in `client.jks` has the key a password of its own.
 */
export async function makeKeyStores(caFile: string): Promise<(name: string) => string> {
  const cwd = dirname(caFile);
  const exporting = `pkcs12 -export -in ca.pem -inkey ca.key -name ca -passout pass:${STORE_PASSWORD} -out several.p12`;
  await runProgram('openssl', exporting.split(' '), { cwd });
  const typeOf = (store: string): string => (store.endsWith('.jks') ? 'JKS' : 'PKCS12');
  const on = (store: string): string => `-keystore ${store} -storetype ${typeOf(store)} -storepass ${STORE_PASSWORD}`;
  const trust = (store: string, file = 'ca.pem'): string =>
    `-importcert -noprompt -alias ca -file ${file} ${on(store)}`;
  const generate = (alias: string, options: string): string =>
    `-genkeypair -alias ${alias} -dname CN=${alias} -validity 2 ${options} ${on('several.p12')}`;
  const copy = (store: string, options = ' -srcalias viewer'): string =>
    `-importkeystore -srckeystore several.p12 -srcstorepass ${STORE_PASSWORD} -destkeystore ${store} ` +
    `-deststoretype ${typeOf(store)} -deststorepass ${STORE_PASSWORD}${options}`;
  const lines = [
    generate('intermediate', '-keyalg EC -signer ca -ext bc:c'),
    generate('viewer', '-keyalg RSA -keysize 2048 -signer intermediate'),
    generate('stranger', '-keyalg EC'),
    copy('several.jks', ''),
    copy('client.jks', ` -srcalias viewer -destkeypass ${KEY_PASSWORD}`),
    copy('client.p12'),
    trust('trust.jks'),
    trust('trust.p12'),
    trust('pinned.jks', 'server.pem'),
    'legacy',
    copy('client-java8.p12'),
    trust('trust-java8.p12'),
  ];
  const java = await kafkaJava({ 'Keytool.java': KEYTOOL });
  const options = ['-XX:TieredStopAtLevel=1', '--add-exports=java.base/sun.security.tools.keytool=ALL-UNNAMED'];
  await runProgram(java.program, [...java.args, ...options, 'Keytool', ...lines], { cwd });
  return (name) => join(cwd, name);
}
