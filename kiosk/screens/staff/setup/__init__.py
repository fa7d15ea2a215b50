"""The set-up wizard: staff pages that lead from an empty store to one that can sell.

`wizard.WizardPage` is the way in. The pages only ask and show; `kiosk.setup.installer` does the work.
"""
