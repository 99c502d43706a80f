// Turns a failed write to stdout or stderr into a one-line error and a non-zero exit code.
import fs from 'node:fs';
import { hasErrno } from '../../errors.js';

/** The command itself goes on, so that it does not stop halfway through its changes. */
export function reportWriteErrors(exitCode: number): void {
  let failed = false;
  for (const stream of [process.stdout, process.stderr]) {
    if (fs.fstatSync(stream.fd).isFile()) writeWhole(stream);
    stream.on('error', (error: Error) => {
      // A reader that has had enough, such as `head`, is no error.
      if (failed || hasErrno(error, 'EPIPE')) return;
      failed = true;
      if (stream === process.stdout) process.stderr.write(`dcapi: Cannot write to stdout: ${error.message}.\n`);
    });
  }
  // The error of the last write may come after the command has returned.
  process.once('exit', (code) => {
    if (failed && code === 0) process.exitCode = exitCode;
  });
}

/** Node ignores a short write to a file, which is how a disk that fills up first shows. */
function writeWhole(stream: NodeJS.WriteStream & { fd: number }): void {
  stream._write = (chunk: Buffer, _encoding, done): void => {
    let failure: Error | undefined;
    try {
      fs.writeFileSync(stream.fd, chunk);
    } catch (error) {
      failure = error as Error;
    }
    done(failure);
  };
}
