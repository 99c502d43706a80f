// The baseline of the row `table`: joins the JSON files that files.txt lists into CSV.
import fs from 'node:fs';

const lines = fs
  .readFileSync('files.txt', 'utf8')
  .split('\n')
  .map((file, seed) => {
    const { loss, steps, fit } = JSON.parse(fs.readFileSync(file, 'utf8'));
    return [seed, loss, steps, fit.slope, fit.method].join();
  });
console.log(['seed,loss,steps,fit.slope,fit.method', ...lines].join('\n'));
