import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, vi } from 'vitest';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';
import { AWS_KEY, AWS_ROLE_KEY } from '../servers/kafka-cloud.ts';

export interface AwsSandbox {
  /** The one role that may be assumed. Its credentials last an hour. */
  roleArn: string;
  /** The form of each request that got them, and the access key that signed it. */
  assumed: Record<string, string | undefined>[];
  credentialsFile: string;
  isStsDown: boolean;
}

/**
 * Replaces all that AWS's libraries would find on this computer, for this process and its children: the profiles are
 * `viewer` and `operator`, which assumes the role; STS is a stand-in on loopback; and metadata addresses are off.
 */
export async function awsSandbox(folder: string): Promise<AwsSandbox> {
  const sandbox: AwsSandbox = {
    roleArn: 'arn:aws:iam::123456789012:role/operator',
    assumed: [],
    credentialsFile: join(folder, 'aws-credentials'),
    isStsDown: false,
  };
  const sts = createServer((request, response) => {
    void text(request).then((body) => {
      const form = Object.fromEntries(new URLSearchParams(body));
      if (sandbox.isStsDown) return response.writeHead(503).end();
      if (form.RoleArn !== sandbox.roleArn) {
        const error = '<Code>AccessDenied</Code><Message>User is not authorized to perform: sts:AssumeRole</Message>';
        return response.writeHead(403).end(`<ErrorResponse><Error>${error}</Error></ErrorResponse>`);
      }
      sandbox.assumed.push({ ...form, by: /Credential=(\w+)/.exec(request.headers.authorization ?? '')?.[1] });
      return response.end(`<${form.Action}Response><${form.Action}Result><Credentials>
        <AccessKeyId>${AWS_ROLE_KEY.id}</AccessKeyId><SecretAccessKey>${AWS_ROLE_KEY.secret}</SecretAccessKey>
        <SessionToken>${AWS_ROLE_KEY.sessionToken}</SessionToken>
        <Expiration>${new Date(Date.now() + 3_600_000).toISOString()}</Expiration>
      </Credentials></${form.Action}Result></${form.Action}Response>`);
    });
  });
  await once(sts.listen(0, LOOPBACK), 'listening');
  const configFile = join(folder, 'aws-config');
  writeFileSync(configFile, `[profile operator]\nrole_arn=${sandbox.roleArn}\nsource_profile=viewer\n`);
  writeFileSync(
    sandbox.credentialsFile,
    `[viewer]\naws_access_key_id=${AWS_KEY.id}\naws_secret_access_key=${AWS_KEY.secret}\n`,
  );
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
  vi.stubEnv('AWS_CONFIG_FILE', configFile);
  vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', sandbox.credentialsFile);
  vi.stubEnv('AWS_ENDPOINT_URL', `http://${LOOPBACK}:${(sts.address() as AddressInfo).port}`);
  afterAll(() => {
    vi.unstubAllEnvs();
    sts.close().closeAllConnections();
  });
  return sandbox;
}
