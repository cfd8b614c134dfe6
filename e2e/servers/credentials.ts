import { createHmac } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runProgram } from '../../electron/sandbox/programs.ts';

export interface CertificateFiles {
  caFile: string;
  certificateFile: string;
  keyFile: string;
}

/** Makes a private authority, and a certificate from it that is valid for 127.0.0.1 alone. */
export async function makeCertificates(folder: string): Promise<CertificateFiles> {
  const openssl = (line: string): Promise<string> => runProgram('openssl', line.split(' '), { cwd: folder });
  await writeFile(join(folder, 'server.ext'), 'basicConstraints=CA:FALSE\nsubjectAltName=IP:127.0.0.1\n');
  await openssl('req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=weir-test-ca -keyout ca.key -out ca.pem');
  await openssl('req -newkey rsa:2048 -nodes -subj /CN=weir-test-server -keyout server.key -out server.csr');
  await openssl(
    'x509 -req -in server.csr -CA ca.pem -CAkey ca.key -set_serial 1 -days 2 -extfile server.ext -out server.pem',
  );
  return {
    caFile: join(folder, 'ca.pem'),
    certificateFile: join(folder, 'server.pem'),
    keyFile: join(folder, 'server.key'),
  };
}

/** A JSON Web Token, signed with HS256, whose subject is the role. */
export function signToken(secret: Buffer, role: string, expiresAt?: Date): string {
  const claims = { sub: role, exp: expiresAt && Math.floor(expiresAt.getTime() / 1000) };
  const body = [{ alg: 'HS256' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${body}.${createHmac('sha256', secret).update(body).digest('base64url')}`;
}
