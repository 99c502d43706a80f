// `test` here also gives `serve`, which starts `dcapi serve` in the workspace, and stops it when the test is over.
import { once } from 'node:events';
import http from 'node:http';
import readline from 'node:readline';
import { test as base, heard } from './workspace.ts';

class Server {
  constructor(child, { url, token, page }) {
    Object.assign(this, { child, url, token, page, port: new URL(url).port });
  }

  /** Unlike fetch, this sends the path and the headers as they are given. The caller ends the request. */
  open(method, path, { owner, headers } = {}) {
    const all = { authorization: `Bearer ${this.token}`, 'dcapi-owner': owner, ...headers };
    const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
    const request = http.request({ host: '127.0.0.1', port: this.port, method, path, headers: given, agent: false });
    return request.on('error', () => {});
  }

  call(method, path, { json, body = JSON.stringify(json), ...options } = {}) {
    return answerTo(this.open(method, path, options).end(body));
  }

  /** The calls under /v1 of one owner, or of the operator. */
  as(owner) {
    const post = (path, json) => this.call('POST', `/v1${path}`, { owner, json });
    return {
      get: (path, headers) => this.call('GET', `/v1${path}`, { owner, headers }),
      delete: (path) => this.call('DELETE', `/v1${path}`, { owner }),
      upload: (body) => this.call('POST', '/v1/uploads', { owner, body }),
      post,
      async submit(...specs) {
        const { json, text } = await post('/units', specs);
        if (!json.units) throw new Error(text);
        return json.units;
      },
      stream: async (headers) => {
        const request = this.open('GET', '/v1/events', { owner, headers }).end();
        const [response] = await once(request, 'response');
        const text = heard(response.on('error', () => {}));
        const events = () => [...text().matchAll(/^data: (.*)\n/gm)].map(([, data]) => JSON.parse(data));
        return { status: response.statusCode, text, events, close: () => request.destroy() };
      },
    };
  }

  async kill(signal = 'SIGKILL') {
    this.child.kill(signal);
    return this.child;
  }
}

export async function answerTo(request) {
  const [response] = await once(request, 'response');
  const { statusCode: status, headers } = response;
  const text = Buffer.concat(await response.toArray()).toString();
  const json = text && headers['content-type']?.startsWith('application/json') ? JSON.parse(text) : undefined;
  return { status, headers, text, json, outcome: `${status} ${json?.error?.code ?? 'OK'}` };
}

export const test = base.extend({
  serve: async ({ ws }, use) => {
    const children = [];
    await use(async ({ port = '0', env } = {}) => {
      const child = ws.dcapi(['serve', '--json', '--port', port, '--token-file', 'token'], { env });
      children.push(child);
      const [line] = await once(readline.createInterface(child.stdout), 'line');
      return new Server(child, JSON.parse(line));
    });
    for (const child of children) child.kill('SIGKILL');
    await Promise.all(children);
  },
});

/** Makes each script a client of the config. `more` goes into [Master]. */
export function listClients(ws, scripts, more = '') {
  for (const [name, body] of Object.entries(scripts)) ws.script(`${name}.sh`, body);
  const groups = Object.keys(scripts).map((name) => `[Client-${name}]\nExecutable = ${name}.sh`);
  ws.configure([more, ...groups].join('\n'));
}
