"""The worker's side: `tactful worker --app reports:app`."""

from tactful import Tactful

app = Tactful()


@app.task("report")
def build_report(request):
    total = sum(request["sales"])
    # A task may run twice if its worker dies. The key makes the second notification harmless.
    app.notify("report.ready", to=request["to"], key=request["month"], data={"month": request["month"], "total": total})


@app.channel("email")
@app.channel("sms")
def show(message, address):
    print(f"{message.channel} to {address}: {message.title} | {message.body}", flush=True)
