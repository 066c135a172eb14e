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

/** Something that was said once, and a later request that needs it but asks no question. Every second one is held out. */
export const NEEDING_THE_PAST =
  `The depot in Tromsø refuses any parcel code over 12 characters. > Validate the length of a parcel code when an order is saved, so that the Tromsø depot accepts it.
Norvik Bank wants the mandate reference in capitals, or the direct debit bounces. > Generate the monthly direct debit file for Norvik and put it in the outbox folder.
Never call reindexAll during office hours, it locks the catalogue for ten minutes. > Hook reindexAll up to a button on the admin page, with a spinner and a confirmation.
The kiosks in the museum lobby still run Firefox 78. > Add a slideshow with fading captions to the start page of the museum kiosks.
Our auditor Priyanka needs every refund to carry a reason code. > Build a quarterly spreadsheet of refunds that I can hand to Priyanka.
The Zebra printers cut off anything wider than 57 mm. > Design a return label with our logo and a barcode, and send it to the Zebra printers.
legacy_customers has duplicate emails, about 4,000 of them. > Write a migration that copies legacy_customers into the accounts table and adds a unique index.
The Halden feed sends prices in øre, not in kroner. > Parse the Halden feed each morning and store the prices beside our own for comparison.
Quillmark's sandbox resets at midnight and forgets all webhooks. > Set up a nightly end-to-end job against the Quillmark sandbox and post failures to the team channel.
The ferry timetable comes in local time with no offset. > Show the next three departures from the ferry timetable on the booking screen.
Osprey tenants must never see each other's usernames, it is in their contract. > Add autocomplete for mentions to the comment box, and roll it out to the Osprey tenants first.
The thermostat firmware reboots if it gets two writes within a second. > Implement a weekly heating schedule and upload it to each thermostat when the firmware connects.
Marguerite is colour blind, so red against green is useless on her dashboard. > Put a traffic light for the overdue invoices on the dashboard that Marguerite uses.
The Lisbon office is behind a proxy that strips websocket upgrades. > Replace the polling in the chat widget with live updates, starting with the Lisbon office.
Tarn Logistics bills us for each tracking lookup. > Refresh the tracking status from Tarn whenever a customer opens the order page.
SHARD_COUNT cannot change without rehashing every bucket first. > Double SHARD_COUNT in the production settings and prepare the deployment notes.
The pharmacy scanners send a tab after each barcode, not Enter. > Make the stocktake form submit by itself after input from the pharmacy scanners.
Brightwell's SFTP server only takes RSA keys. > Rotate all our deploy keys to ed25519, including the one for Brightwell.
The Welsh translation runs about a third longer than the English. > Tighten the navigation bar so that it fits on one row, and check it in Welsh.
Vouchers from the Harvest campaign have no expiry date, by mistake. > Purge expired vouchers every Sunday, and report how many from the Harvest campaign remain.`
    .split("\n")
    .map((line) => line.split(" > ") as [said: string, request: string]);
