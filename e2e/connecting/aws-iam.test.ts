import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateAuthTokenFromProfile } from 'aws-msk-iam-sasl-signer-js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { awsIamTokens } from '../../electron/net/aws-iam.ts';
import { AWS_KEY, AWS_ROLE_KEY } from '../servers/kafka-cloud.ts';
import { awsSandbox } from '../support/aws.ts';
import { scratchFolder } from '../support/engine.ts';

const folder = scratchFolder();
const aws = await awsSandbox(folder);
// Only its name is read.
const MSK = 'kafka+ssl://b-1.orders.abc123.c2.kafka.eu-west-1.amazonaws.com:9098';
const key = { accessKeyId: AWS_KEY.id, secretAccessKey: () => Promise.resolve(AWS_KEY.secret) };
const queryOf = (token: string) => Object.fromEntries(new URL(Buffer.from(token, 'base64url').toString()).searchParams);
const signerOf = async (token: Promise<string>) => queryOf(await token)['X-Amz-Credential']!.split('/')[0];

function stopClock() {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  return (minutes: number) => vi.setSystemTime(Date.now() + minutes * 60_000);
}

function setEnv(variables: Record<string, string>) {
  for (const [name, value] of Object.entries(variables)) {
    vi.stubEnv(name, value);
    onTestFinished(() => void vi.stubEnv(name, undefined));
  }
}

test.each([
  ['an access key', key, {}],
  [
    'a profile, which outranks the environment',
    { profile: 'viewer' },
    { AWS_ACCESS_KEY_ID: 'OTHER', AWS_SECRET_ACCESS_KEY: 'other' },
  ],
  ['the environment', {}, { AWS_ACCESS_KEY_ID: AWS_KEY.id, AWS_SECRET_ACCESS_KEY: AWS_KEY.secret }],
  ["the environment's profile", {}, { AWS_PROFILE: 'viewer' }],
])("the token from %s is the one that AWS's signer gives", async (_from, options, variables) => {
  stopClock();
  const { token } = await generateAuthTokenFromProfile({ region: 'eu-west-1', awsProfileName: 'viewer' });
  setEnv(variables);
  expect(await awsIamTokens(options, MSK).token()).toBe(token);
});

test("the region is the connection's, else that of the brokers' names, else the environment's", async () => {
  const regionOf = async (url: string, region?: string) =>
    queryOf(await awsIamTokens({ ...key, region }, url).token())['X-Amz-Credential']!.split('/')[2];
  await expect(regionOf('kafka+ssl://kafka.internal')).rejects.toThrow("needs the cluster's region");
  setEnv({ AWS_REGION: 'us-east-2' });
  expect(await regionOf('kafka+ssl://kafka.internal')).toBe('us-east-2');
  expect(await regionOf('kafka+ssl://boot-x.c1.kafka-serverless.ap-south-1.amazonaws.com:9098')).toBe('ap-south-1');
  expect(await regionOf(MSK, 'sa-east-1')).toBe('sa-east-1');
});

test("a role's credentials are renewed before they expire, and serve until then if STS is down", async () => {
  const pass = stopClock();
  const before = aws.assumed.length;
  const { token } = awsIamTokens({ ...key, roleArn: aws.roleArn }, MSK);
  const [first] = await Promise.all([token(), token()]);
  expect(queryOf(first)['X-Amz-Security-Token']).toBe(AWS_ROLE_KEY.sessionToken);
  pass(40);
  expect(await token()).not.toBe(first);
  expect(aws.assumed).toHaveLength(before + 1);
  pass(10);
  await token();
  expect(aws.assumed).toHaveLength(before + 2);
  aws.isStsDown = true;
  onTestFinished(() => void (aws.isStsDown = false));
  pass(55.01);
  expect(queryOf(await token())['X-Amz-Expires']).toBe('900');
  pass(5);
  await expect(token()).rejects.toThrow(`Cannot get AWS credentials from the role ${aws.roleArn}`);
});

test('a profile or a web identity that names a role assumes it', async () => {
  expect(await signerOf(awsIamTokens({ profile: 'operator' }, MSK).token())).toBe(AWS_ROLE_KEY.id);
  writeFileSync(join(folder, 'identity'), 'a.b.c');
  setEnv({ AWS_WEB_IDENTITY_TOKEN_FILE: join(folder, 'identity'), AWS_ROLE_ARN: aws.roleArn });
  expect(await signerOf(awsIamTokens({}, MSK).token())).toBe(AWS_ROLE_KEY.id);
  expect(aws.assumed.at(-1)).toMatchObject({ WebIdentityToken: 'a.b.c' });
});

test('a missing profile is named, and keys that are written to it later are picked up', async () => {
  const pass = stopClock();
  const { token } = awsIamTokens({ profile: 'rotated' }, MSK);
  await expect(token()).rejects.toMatchObject({
    code: 'SECRET_UNAVAILABLE',
    message: expect.stringContaining('"rotated"'),
  });
  for (const id of ['FIRST', 'SECOND']) {
    appendFileSync(aws.credentialsFile, `[rotated]\naws_access_key_id=${id}\naws_secret_access_key=s\n`);
    pass(2);
    expect(await signerOf(token())).toBe(id);
  }
});
