"""What the console does apart from review: editing the settings, their history, accounts, and keeping lists fresh."""
