import { beforeEach, inject } from 'vitest';

const pool = inject('poolDetails');
Object.assign(process.env, pool?.env);
// The second makes every start of Node read a file of certificates.
for (const name of ['DCAPI_CONFIG', 'NODE_EXTRA_CA_CERTS']) delete process.env[name];

beforeEach(({ skip }) => skip(inject('pool') !== 'local' && !pool, 'no HTCondor pool can be started here'));
