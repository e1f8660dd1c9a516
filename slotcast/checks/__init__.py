"""What an automation or a post is checked against when it is saved."""
