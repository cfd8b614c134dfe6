import { dirname, join } from 'node:path';
import { runProgram } from '../../electron/sandbox/programs.ts';

export interface ClientCertificate {
  certFile: string;
  keyFile: string;
  /** These two are behind the passphrase. */
  encryptedKeyFile: string;
  pkcs12File: string;
}

/** Signed by an authority of `makeCertificates`, and kept beside it. Its common name is the role. */
export async function makeClientCertificate(
  caFile: string,
  role: string,
  passphrase: string,
): Promise<ClientCertificate> {
  const cwd = dirname(caFile);
  const openssl = (line: string): Promise<string> => runProgram('openssl', line.split(' '), { cwd });
  await openssl(`req -newkey rsa:2048 -nodes -subj /CN=${role} -keyout ${role}.key -out ${role}.csr`);
  await openssl(`x509 -req -in ${role}.csr -CA ca.pem -CAkey ca.key -set_serial 2 -days 2 -out ${role}.pem`);
  await openssl(`pkcs8 -topk8 -v2 aes-256-cbc -in ${role}.key -passout pass:${passphrase} -out ${role}.locked.key`);
  const ciphers = '-keypbe aes-256-cbc -certpbe aes-256-cbc';
  await openssl(
    `pkcs12 -export ${ciphers} -in ${role}.pem -inkey ${role}.key -passout pass:${passphrase} -out ${role}.p12`,
  );
  const file = (ending: string): string => join(cwd, `${role}.${ending}`);
  return { certFile: file('pem'), keyFile: file('key'), encryptedKeyFile: file('locked.key'), pkcs12File: file('p12') };
}
