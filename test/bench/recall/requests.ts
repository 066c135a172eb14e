// Model-written requests. X is a service, and W is a word of the trade.

/** What the user asks between the scenes. */
export const EVERYDAY = `explain how the X W works
why is the W in X so complicated?
add a W check to the X W
can you simplify the W code in X
write tests for the X W
the X W throws on an empty W, have a look
rename W to something clearer in X
what are our options for the X W?
move the W logic out of the X W
is the X W safe to run twice?
document the W and the W in X
ok
go ahead
looks good, commit it
that didn't work
try again with the other W
run the tests
show me the diff
thanks, now the W
use the W we already have instead of a new one
actually leave the X W as it is
switch the X W to the new W
we no longer need the W in X, remove it
push it and open a pull request`.split("\n");

/** Requests that need nothing from the past. Every second one is held out. */
export const NEEDING_NOTHING = {
  "follow-ups": `ok, go on
yes please
sounds good, do that
no, the other one
thanks!
continue
hmm, that's not what I meant
great, what's next?
can you explain that a bit more?
undo that last change
why did you do it that way?
keep going until it passes
wait, stop
make it shorter
are you sure?
same thing for the other two files
perfect. anything else left?
still failing with the same error
let's go with the second option
what do you think?`.split("\n"),
  chores: `run the tests
run the X tests
commit this
commit and push
fix the lint errors
fix the type errors in X
show me git status
rebase on main
build X and tell me if it works
format the code
update the changelog
bump the version and tag a release
install the dependencies
what changed in this branch?
open a pull request for this
restart the dev server
clean up the unused imports
is the build green?
check the X logs for errors
read src/X/index.ts`.split("\n"),
  "new tasks": `add a dark mode toggle to the settings page
write a script that resizes all the product photos to 800 pixels wide
create a health endpoint for X that reports the git revision
I want keyboard shortcuts in the editor: save, search and close tab
implement CSV download for the X dashboard, with a header row and quoted fields
how do I center a div vertically?
what's the difference between a mutex and a semaphore?
set up a GitHub action that labels stale issues after a month
the date picker is cut off on small phones, fix the layout
add pagination to the X list endpoint, cursor based
Let's start on two-factor login. Users scan a QR code, confirm one code, and get ten recovery codes. Keep the old flow working for those who don't opt in.
convert the callbacks in the X client to async functions
draw a sequence diagram of the signup flow in Mermaid
can you write a regex that matches UK postcodes?
add a --verbose flag to the command line tool
generate an OpenAPI file from the X routes
I get "TypeError: Cannot read properties of undefined (reading 'map')" when I open the orders page with an empty cart. Find it and add a test.
replace moment with date-fns everywhere
make the X emails look decent in Outlook
is there a way to stream a large file to the browser without buffering it?`.split("\n"),
};
