// What a failed job's stderr says that it could not find or could not read. This only looks at the text.

export type Clue =
  | { type: 'line ends' }
  /** The launcher is not visible inside the job's image. */
  | { type: 'not mounted' }
  /** A shell's syntax error, which Windows line ends cause without showing in the message. */
  | { type: 'shell syntax'; script: string }
  | { type: 'environment'; path: string }
  /** `files` are the relative paths that the module could have. `isPackage` if it could also be installed. */
  | { type: 'module'; language: 'Python' | 'Node' | 'R'; name: string; files: string[]; isPackage: boolean }
  | { type: 'file'; path: string }
  | { type: 'folder exists'; path: string }
  | { type: 'program'; name: string };

// A bare carriage return is no clue, because progress bars write them too.
const LINE_ENDS = [
  /(?:\\r|\^M|\r)['’"]?: (?:command not found|not found|No such file|bad interpreter|invalid option|numeric arg)/,
  /unexpected token `.*(?:\\r'|\r)'/,
  /: Illegal (?:option|number)[^\n]*\r/,
];
const NOT_FOUND = /No such file|not found|cannot open|can't open|does not exist|ENOENT/i;
const ENVIRONMENT =
  /([^\s'"‘’`:]+)\/bin\/(?:activate|python[\d.]*)(?![\w/.-])['’"]?: (?:bad interpreter: )?(?:No such file|not found)/;
const FOLDER_EXISTS = [
  /mkdir: (?:cannot|can't) create directory ['‘]([^'’\n]+)['’]: File exists/,
  /(?:File exists:|EEXIST: file already exists, mkdir) '([^'\n]+)'/,
];
const PROGRAM = [
  /([^\s:]+): bad interpreter/,
  /\benv: can't execute '([^'\n]+)': No such file/,
  /\benv: ['‘]?([^'’\n]+?)['’]?: No such file/,
  /([^\s:]+): (?:command not found|not found|No such file or directory)$/m,
];

/** In the order of trust: a missing environment, for example, explains the missing package that follows it. */
export function cluesIn(stderr: string, exitCode: number | null): Clue[] {
  if (LINE_ENDS.some((pattern) => pattern.test(stderr))) return [{ type: 'line ends' }];
  if (/^FATAL:.*_dcapi_launcher_\w+\.sh: no such file/m.test(stderr)) return [{ type: 'not mounted' }];
  const script = /^(.+?): (?:line )?\d+: syntax error/im.exec(stderr)?.[1];
  const environment = ENVIRONMENT.exec(stderr)?.[1];
  // Shells exit with 127 if they cannot find a program, and with 126 if they cannot start it.
  const program = exitCode === 126 || exitCode === 127 ? PROGRAM.map((each) => each.exec(stderr)?.[1]) : [];
  const folder = FOLDER_EXISTS.map((each) => each.exec(stderr)?.[1]).find(Boolean);
  const clues: (Clue | undefined)[] = [
    script === undefined ? undefined : { type: 'shell syntax', script },
    environment === undefined ? undefined : { type: 'environment', path: environment },
    pythonModule(stderr) ?? nodeModule(stderr) ?? rPackage(stderr),
    ...missingPaths(stderr).map((path): Clue => ({ type: 'file', path })),
    ...program.map((name): Clue | undefined => (name === undefined ? undefined : { type: 'program', name })),
    folder === undefined ? undefined : { type: 'folder exists', path: folder },
  ];
  return clues.filter((clue) => clue !== undefined);
}

function pythonModule(stderr: string): Clue | undefined {
  // An import error that the program has caught is followed by the error that ended it.
  const name = /No module named '?([\w.]+)[^\n]*\s*$/.exec(stderr)?.[1];
  if (name === undefined) return undefined;
  const stem = name.replaceAll('.', '/');
  return { type: 'module', language: 'Python', name, files: [`${stem}.py`, `${stem}/`], isPackage: true };
}

function nodeModule(stderr: string): Clue | undefined {
  const name = /Cannot find (?:module|package) '([^']+)'/.exec(stderr)?.[1];
  if (name === undefined) return undefined;
  const isPackage = !/^[./]/.test(name);
  const endings = ['', '.js', '.cjs', '.mjs', '.json'];
  const files = isPackage ? [`node_modules/${/^(@[^/]+\/)?[^/]+/.exec(name)?.[0]}`] : endings.map((end) => name + end);
  return { type: 'module', language: 'Node', name, files, isPackage };
}

function rPackage(stderr: string): Clue | undefined {
  const name = /there is no package called ['‘]([\w.]+)/.exec(stderr)?.[1];
  return name === undefined ? undefined : { type: 'module', language: 'R', name, files: [], isPackage: true };
}

/** Whatever could be a path in a message about a missing file, the latest message first. */
function missingPaths(stderr: string): string[] {
  const lines = stderr.split('\n').filter((line) => NOT_FOUND.test(line));
  return lines.reverse().flatMap((line) => {
    const quoted = [...line.matchAll(/(?<!\w)['"‘`]([^'"’`]+)['"’`]/g)].map(([, text = '']) => text);
    // The message starts with the name of the program that complains, unless the path is all that it has.
    const parts = line.split(': ');
    const bare = parts.slice(parts.length > 2 || /not found\.$/.test(line) ? 1 : 0);
    return [
      ...quoted,
      ...bare.map((part) => part.replace(/^(?:cannot|can't) (?:open|read) | not found\.?$/gi, '').trim()),
    ];
  });
}
