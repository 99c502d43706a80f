// Builds small images from this machine's own programs, so that no test needs a network.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { execa } from 'execa';
import which from 'which';

const found = (name) => which.sync(name, { nothrow: true });

/** What the tests of containers need and this machine lacks. */
export const missingTools = ['apptainer', 'busybox'].filter((name) => !found(name));

export class Images {
  dir = fs.realpathSync(fs.mkdtempSync(`${os.tmpdir()}/dcapi-images-`));
  /** Works with the empty environment that HTCondor gives it. */
  apptainer = `${this.dir}/bin/apptainer`;

  constructor() {
    const real = found('apptainer');
    // Root may lack capabilities that apptainer then asks for, so it acts as another user, as it does for the pools.
    const asUser = 'unshare --map-user=daemon --map-group=daemon';
    const script = `#!/bin/sh
export PATH='${path.dirname(real)}:/usr/bin:/bin' APPTAINER_CONFIGDIR='${this.dir}/config'
[ "$(id -u)" != 0 ] || [ "$1" = build ] || exec ${asUser} apptainer "$@"
exec apptainer "$@"
`;
    fs.mkdirSync(`${this.dir}/bin`);
    fs.writeFileSync(this.apptainer, script, { mode: 0o755 });
  }

  /** It has busybox, and a program `greet` on a PATH of its own, which prints the image's name and its arguments. */
  async build(name, programs = []) {
    const root = `${this.dir}/${name}`;
    for (const dir of ['bin', 'opt/tools', 'tmp', 'etc', '.singularity.d/env'])
      fs.mkdirSync(`${root}/${dir}`, { recursive: true });
    for (const program of ['busybox', ...programs]) {
      fs.copyFileSync(found(program), `${root}/bin/${program}`);
      const { stdout } = await execa('ldd', [found(program)], { reject: false });
      for (const library of stdout.match(/\/\S+/g) ?? []) await execa('cp', ['--parents', '-L', library, root]);
    }
    for (const applet of (await execa('busybox', ['--list'])).stdout.split('\n'))
      if (!fs.existsSync(`${root}/bin/${applet}`)) fs.symlinkSync('busybox', `${root}/bin/${applet}`);
    fs.writeFileSync(`${root}/opt/tools/greet`, `#!/bin/sh\necho ${name} "$@"\n`, { mode: 0o755 });
    fs.symlinkSync('/bin/sh', `${root}/opt/tools/ash`);
    fs.writeFileSync(`${root}/etc/passwd`, '');
    fs.writeFileSync(`${root}/etc/group`, '');
    fs.writeFileSync(`${root}/.singularity.d/env/10-docker2singularity.sh`, 'export PATH=/opt/tools:/bin\n');
    await execa(this.apptainer, ['build', `${root}.sif`, root]);
    return `${root}.sif`;
  }

  get poolConfig() {
    return `SINGULARITY = ${this.apptainer}\nHasSIF = true\nSTARTD_ATTRS = $(STARTD_ATTRS) HasSIF\n`;
  }

  dispose() {
    fs.rmSync(this.dir, { recursive: true, force: true });
  }
}
